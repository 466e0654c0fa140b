//! The waits and time limits that a policy gives. All arithmetic saturates.

use crate::settings::{Backoff, Jitter, Nanos, Settings};
use std::ops::RangeInclusive;
use std::time::Duration;

/// A time that never comes.
pub const NEVER: Nanos = Nanos::MAX;

#[inline]
pub fn nanos(duration: Duration) -> Nanos {
    duration.as_nanos().try_into().unwrap_or(NEVER)
}

impl Settings {
    /// The range of the wait before retry number `retry`, which counts from 1.
    ///
    /// The cap bounds the range, not the draw, so that waits stay spread once they reach it.
    pub fn wait_range(&self, retry: u32, previous: Nanos) -> RangeInclusive<Nanos> {
        let factor = match self.backoff {
            Backoff::Exponential => 2u64.saturating_pow(retry - 1),
            Backoff::Linear => retry.into(),
            Backoff::Fixed => 1,
            Backoff::None => 0,
        };
        let plain = self.base.saturating_mul(factor).min(self.cap);
        match self.jitter {
            Jitter::Equal => plain / 2..=plain,
            Jitter::Full => 0..=plain,
            Jitter::None => plain..=plain,
            Jitter::Added(added) => {
                let longest = plain.saturating_add(nanos(added)).min(self.cap);
                longest - nanos(added)..=longest
            }
            Jitter::Decorrelated => {
                let longest = previous.max(self.base).saturating_mul(3).min(self.cap);
                self.base.min(self.cap / 2)..=longest
            }
        }
    }

    /// When a first attempt is cut.
    #[inline]
    pub const fn first_limit(&self) -> Nanos {
        match (self.timeout, self.deadline) {
            (Some(timeout), Some(deadline)) if deadline < timeout => deadline,
            (Some(limit), _) | (None, Some(limit)) => limit,
            (None, None) => NEVER,
        }
    }

    /// When attempt `number` is cut if it begins at `began`, both counted from the call's start.
    #[inline]
    pub fn attempt_end(&self, number: u32, began: Nanos) -> Nanos {
        let timeout = match self.timeout {
            Some(timeout) if number > 1 => self.grown(timeout, number),
            timeout => timeout.unwrap_or(NEVER),
        };
        began.saturating_add(timeout).min(self.deadline.unwrap_or(NEVER))
    }

    /// What `timeout` has grown to by attempt `number`.
    #[expect(
        clippy::cast_precision_loss,
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "the cast saturates"
    )]
    pub fn grown(&self, timeout: Nanos, number: u32) -> Nanos {
        (timeout as f64 * self.timeout_growth.powf((number - 1).into())).round() as Nanos
    }
}
