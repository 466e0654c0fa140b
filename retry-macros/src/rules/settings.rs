// What a policy is made of, and which combinations are possible.

/// A span of time in nanoseconds, which is cheaper to add and to store than a `Duration`.
pub type Nanos = u64;

/// One second.
pub const SECOND: Nanos = 1_000_000_000;
/// The longest duration that a policy takes: 100 years. Sums of a few such still fit `Nanos`.
pub const LONGEST: Nanos = 36_525 * 86_400 * SECOND;
/// The deadline of a policy that states none.
pub const DEFAULT_DEADLINE: Nanos = 60 * SECOND;

/// How the wait grows from one retry to the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Backoff {
    /// `base` × 1, 2, 4 …
    Exponential,
    /// `base` × 1, 2, 3 …
    Linear,
    /// Always `base`.
    Fixed,
}

/// How waits are spread, so that clients which failed together don't return together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Jitter {
    /// Half to all of the wait.
    Equal,
    /// None to all of the wait.
    Full,
    /// From `base` to three times the previous wait. It takes the place of the [`Backoff`].
    Decorrelated,
    /// Exactly the wait.
    None,
    /// The wait, plus none to all of this duration.
    Added(::core::time::Duration),
}

/// A set of HTTP error statuses, one bit for each of 400 to 599.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Statuses(pub [u64; 4]);

impl Statuses {
    pub const NONE: Self = Self([0; 4]);

    /// 408, 429, and the 5xx that don't describe a lasting state of the server.
    pub const DEFAULT: Self = {
        let mut set = Self::NONE;
        let mut status = 400;
        while status < 600 {
            if matches!(status, 408 | 429 | 500 | 502..=504 | 507 | 509 | 512..) {
                set = set.with(status);
            }
            status += 1;
        }
        set
    };

    /// `status` must be 400 to 599.
    pub const fn with(mut self, status: u16) -> Self {
        let bit = status as usize - 400;
        self.0[bit / 64] |= 1 << (bit % 64);
        self
    }
}

/// The values of a policy, not yet checked against each other.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Settings {
    pub max: u32,
    pub base: Nanos,
    pub cap: Nanos,
    pub backoff: Backoff,
    pub jitter: Jitter,
    pub deadline: Option<Nanos>,
    pub deadline_is_stated: bool,
    pub timeout: Option<Nanos>,
    pub timeout_growth: f64,
    pub statuses: Statuses,
}

/// Declares the options once, as an enum and under their names.
macro_rules! fields {
    ($($field:ident $name:literal),*) => {
        /// One option of a policy.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Field { $($field),* }

        impl Field {
            pub const ALL: &[Self] = &[$(Self::$field),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$field => $name),* }
            }
        }
    };
}

fields!(
    Max "max", Base "base", Cap "cap", Backoff "backoff", Jitter "jitter", Deadline "deadline",
    Timeout "timeout", TimeoutGrowth "timeout_growth", Statuses "statuses"
);

/// A rule that spans several options.
pub struct Rule {
    /// The options that it compares, the one most likely at fault first.
    pub fields: &'static [Field],
    /// Fixed text, since `policy!(PARENT, ..)` has to show it from a constant.
    pub message: &'static str,
}

const RULES: [Rule; 6] = [
    Rule {
        fields: &[Field::Base, Field::Cap],
        message: "`base` is above `cap`, which no wait may exceed; lower `base` or raise `cap`",
    },
    Rule {
        fields: &[Field::Jitter, Field::Cap],
        message: "`jitter` is above `cap`, which no wait may exceed; lower `jitter` or raise `cap`",
    },
    Rule {
        fields: &[Field::Timeout, Field::Deadline],
        message: "`timeout` is above `deadline`, so it could never fire; lower `timeout` or raise \
                  `deadline`",
    },
    Rule {
        fields: &[Field::TimeoutGrowth, Field::Timeout],
        message: "`timeout_growth` has no timeout to grow; add one, such as `timeout = \"5s\"`",
    },
    Rule {
        fields: &[Field::Deadline, Field::Base],
        message: "`deadline` ends before the first wait does, so nothing would be retried; raise \
                  `deadline` or lower `base`",
    },
    Rule {
        fields: &[Field::Max, Field::Base, Field::Cap, Field::Backoff],
        message: "the waits for `max` retries don't fit the default deadline of 60s; state the one \
                  you mean, such as `deadline = \"10m\"`, `deadline = \"60s\"` or `deadline = none`",
    },
];

impl Settings {
    pub const DEFAULT: Self = Self {
        max: 4,
        base: SECOND,
        cap: 30 * SECOND,
        backoff: Backoff::Exponential,
        jitter: Jitter::Equal,
        deadline: Some(DEFAULT_DEADLINE),
        deadline_is_stated: false,
        timeout: None,
        timeout_growth: 1.0,
        statuses: Statuses::DEFAULT,
    };

    /// The sum of all waits without jitter. It takes few steps at any `max`, since constants call it.
    const fn total_wait(&self) -> u128 {
        let (max, base, cap) = (self.max as u128, self.base as u128, self.cap as u128);
        let below_cap = match self.backoff {
            Backoff::Exponential => (cap / base).ilog2() as u128 + 1,
            Backoff::Linear => cap / base,
            Backoff::Fixed => max,
        };
        let growing = if below_cap < max { below_cap } else { max };
        let factors = match self.backoff {
            Backoff::Exponential => (1 << growing) - 1,
            Backoff::Linear => growing * (growing + 1) / 2,
            Backoff::Fixed => growing,
        };
        base * factors + cap * (max - growing)
    }

    /// Each rule that these settings break. A rule keeps quiet if an earlier one explains it.
    pub const fn broken_rules(&self) -> [Option<&'static Rule>; RULES.len()] {
        let waits_are_valid = self.base <= self.cap;
        let (shortest_first_wait, lucky_share) = match self.jitter {
            Jitter::Equal => (self.base / 2, 2),
            Jitter::Full => (0, 2),
            Jitter::Decorrelated => (self.base, 2),
            Jitter::None | Jitter::Added(_) => (self.base, 1),
        };
        let no_room = matches!(self.deadline, Some(end) if end <= shortest_first_wait);
        let broken = [
            !waits_are_valid,
            matches!(self.jitter, Jitter::Added(added) if added.as_nanos() > self.cap as u128),
            matches!((self.timeout, self.deadline), (Some(timeout), Some(end)) if timeout > end),
            self.timeout_growth > 1.0 && self.timeout.is_none(),
            waits_are_valid && self.max > 0 && self.deadline_is_stated && no_room,
            waits_are_valid
                && !self.deadline_is_stated
                && self.total_wait() / lucky_share >= DEFAULT_DEADLINE as u128,
        ];
        let mut rules = [None; RULES.len()];
        let mut index = 0;
        while index < RULES.len() {
            if broken[index] {
                rules[index] = Some(&RULES[index]);
            }
            index += 1;
        }
        rules
    }
}
