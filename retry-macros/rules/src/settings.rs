//! What a policy is made of.

use std::time::Duration;

/// A span of time in nanoseconds, which is cheaper to add and to store than a `Duration`.
pub type Nanos = u64;

/// One second.
pub const SECOND: Nanos = 1_000_000_000;
/// The longest duration that a policy takes: 100 years. Sums of a few such still fit `Nanos`.
pub const LONGEST: Nanos = 36_525 * 86_400 * SECOND;
/// The deadline of a policy that states none.
pub const DEFAULT_DEADLINE: Nanos = 5 * 60 * SECOND;
/// The `factor` of a policy that states none. Saved files rely on it, so it never changes.
pub const DEFAULT_FACTOR: f64 = 2.0;
/// The `max` that stands for no limit.
pub const UNLIMITED: u32 = u32::MAX;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backoff {
    /// `base` × 1, 2, 4 …, or the powers of another `factor`.
    Exponential,
    /// `base` × 1, 2, 3 …
    Linear,
    /// Always `base`.
    Fixed,
    /// No wait.
    None,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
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
    Added(Duration),
}

/// A set of HTTP error statuses, one bit for each of 400 to 599.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Statuses(pub [u64; 4]);

impl Statuses {
    pub const NONE: Self = Self([0; 4]);

    /// Of IANA's registry, the 4xx that ask for a repeat and the 5xx that describe no lasting state.
    pub const DEFAULT: Self = {
        let mut set = Self::NONE;
        let mut status = 400;
        while status < 600 {
            if matches!(status, 408 | 421 | 425 | 429 | 500 | 502..=504 | 509 | 512..525 | 527..) {
                set = set.with(status);
            }
            status += 1;
        }
        set
    };

    /// `status` must be 400 to 599.
    #[must_use]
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
    pub factor: f64,
    pub jitter: Jitter,
    pub deadline: Option<Nanos>,
    /// False only while a policy is being written, and has not named its deadline.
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
    Max "max", Base "base", Cap "cap", Backoff "backoff", Factor "factor", Jitter "jitter",
    Deadline "deadline", Timeout "timeout", TimeoutGrowth "timeout_growth", Statuses "statuses"
);

impl Settings {
    pub const DEFAULT: Self = Self {
        max: 4,
        base: SECOND,
        cap: 30 * SECOND,
        backoff: Backoff::Exponential,
        factor: DEFAULT_FACTOR,
        jitter: Jitter::Equal,
        deadline: Some(DEFAULT_DEADLINE),
        deadline_is_stated: false,
        timeout: None,
        timeout_growth: 1.0,
        statuses: Statuses::DEFAULT,
    };

    pub const fn has_default_factor(&self) -> bool {
        self.factor == DEFAULT_FACTOR
    }
}
