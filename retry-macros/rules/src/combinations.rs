//! Which combinations of options are possible.

use crate::settings::{Backoff, DEFAULT_DEADLINE, Field, Jitter, Nanos, Settings, UNLIMITED};

/// A rule that spans several options.
#[derive(Clone, Copy)]
pub struct Rule {
    /// The options that it compares, the one most likely at fault first.
    pub fields: &'static [Field],
    /// Fixed text, since `policy!(PARENT, ..)` has to show it from a constant.
    pub message: &'static str,
}

const fn broken_if(
    is_broken: bool,
    fields: &'static [Field],
    message: &'static str,
) -> Option<Rule> {
    if is_broken { Some(Rule { fields, message }) } else { None }
}

impl Settings {
    /// Each rule that these settings break. A rule keeps quiet if an earlier one explains it.
    pub const fn broken_rules(&self) -> [Option<Rule>; 9] {
        let waits_are_valid = self.base <= self.cap;
        [
            broken_if(
                !waits_are_valid,
                &[Field::Base, Field::Cap],
                "`base` is above `cap`, which no wait may exceed; lower `base` or raise `cap`",
            ),
            broken_if(
                matches!(self.jitter, Jitter::Added(added) if added.as_nanos() > self.cap as u128),
                &[Field::Jitter, Field::Cap],
                "`jitter` is above `cap`, which no wait may exceed; lower `jitter` or raise `cap`",
            ),
            broken_if(
                matches!((self.timeout, self.deadline), (Some(timeout), Some(end)) if timeout > end),
                &[Field::Timeout, Field::Deadline],
                "`timeout` is above `deadline`, so it could never fire; lower `timeout` or raise \
                 `deadline`",
            ),
            broken_if(
                self.timeout_growth > 1.0 && self.timeout.is_none(),
                &[Field::TimeoutGrowth, Field::Timeout],
                "`timeout_growth` has no timeout to grow; add one, such as `timeout = \"5s\"`",
            ),
            broken_if(
                waits_are_valid
                    && self.max > 0
                    && self.deadline_is_stated
                    && matches!(self.deadline, Some(end) if end <= self.shortest_first_wait()),
                &[Field::Deadline, Field::Base],
                "`deadline` ends before the first wait does, so nothing would be retried; raise \
                 `deadline` or lower `base`",
            ),
            broken_if(
                waits_are_valid
                    && !self.deadline_is_stated
                    && self.max != UNLIMITED
                    && self.lucky_total_wait() >= DEFAULT_DEADLINE,
                &[Field::Max, Field::Base, Field::Cap, Field::Backoff],
                "the waits for `max` retries don't fit the default deadline of 5m; state the one \
                 you mean, such as `deadline = \"1h\"`, `deadline = \"5m\"` or `deadline = none`",
            ),
            broken_if(
                self.max == UNLIMITED && !self.deadline_is_stated,
                &[Field::Max],
                "`max = unlimited` would still end at the default deadline of 5m; state the one you \
                 mean, such as `deadline = \"1h\"` or `deadline = none`",
            ),
            broken_if(
                matches!((self.backoff, self.jitter), (Backoff::None, Jitter::Decorrelated)),
                &[Field::Jitter, Field::Backoff],
                "`jitter = decorrelated` makes waits of its own, but `backoff = none` asks for none; keep one",
            ),
            broken_if(
                !self.has_default_factor() && !self.uses_factor(),
                &[Field::Factor, Field::Backoff, Field::Jitter],
                "`factor` is only for `backoff = exponential`, without `jitter = decorrelated`; keep one",
            ),
        ]
    }

    pub(crate) const fn uses_factor(&self) -> bool {
        matches!(self.backoff, Backoff::Exponential) && !matches!(self.jitter, Jitter::Decorrelated)
    }

    const fn shortest_first_wait(&self) -> Nanos {
        match self.jitter {
            _ if matches!(self.backoff, Backoff::None) => 0,
            Jitter::Equal => self.base / 2,
            Jitter::Full => 0,
            Jitter::Decorrelated | Jitter::None | Jitter::Added(_) => self.base,
        }
    }

    /// The sum of all waits, at half their length where jitter can shorten them.
    const fn lucky_total_wait(&self) -> Nanos {
        match self.jitter {
            Jitter::Equal | Jitter::Full | Jitter::Decorrelated => self.total_wait() / 2,
            Jitter::None | Jitter::Added(_) => self.total_wait(),
        }
    }
}
