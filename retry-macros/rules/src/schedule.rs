//! The waits and time limits that a policy gives. All arithmetic saturates.

#![expect(
    clippy::cast_precision_loss,
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "these casts saturate"
)]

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
        let plain = self.cap.min(match self.backoff {
            Backoff::Exponential => grow(self.base, self.factor, retry),
            Backoff::Linear => self.base.saturating_mul(retry.into()),
            Backoff::Fixed => self.base,
            Backoff::None => 0,
        });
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
    pub fn grown(&self, timeout: Nanos, number: u32) -> Nanos {
        grow(timeout, self.timeout_growth, number)
    }

    /// The sum of all waits without jitter. It takes few steps at any `max`, since constants call it.
    pub(crate) const fn total_wait(&self) -> Nanos {
        let (max, base, cap) = (self.max as f64, self.base as f64, self.cap as f64);
        let total = match self.backoff {
            Backoff::Exponential if self.factor > 1.0 && self.max > 0 => {
                // The last wait below the cap, found bit by bit.
                let (mut last, mut bit) = (0, 1 << 31);
                while bit > 0 {
                    if last + bit < self.max && base * power(self.factor, last + bit) <= cap {
                        last += bit;
                    }
                    bit /= 2;
                }
                let longest = power(self.factor, last);
                let growing = longest + (longest - 1.0) / (self.factor - 1.0);
                base * growing + cap * (self.max - last - 1) as f64
            }
            Backoff::Linear => {
                let growing = max.min((self.cap / self.base) as f64);
                base * growing * (growing + 1.0) / 2.0 + cap * (max - growing)
            }
            Backoff::Exponential | Backoff::Fixed => base * max,
            Backoff::None => 0.0,
        };
        total as Nanos
    }
}

/// Term `number`, counted from 1, of the series that starts with `first`.
fn grow(first: Nanos, factor: f64, number: u32) -> Nanos {
    (first as f64 * power(factor, number - 1)).round() as Nanos
}

/// `powi` is not `const`.
const fn power(mut base: f64, mut exponent: u32) -> f64 {
    let mut power = 1.0;
    while exponent > 0 {
        if exponent % 2 == 1 {
            power *= base;
        }
        base *= base;
        exponent /= 2;
    }
    power
}
