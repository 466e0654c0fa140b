//! Turns what an error says, and what its attempt saw, into a verdict.
//!
//! If the attempt's last request failed, and the error has no opinion of its own, that failure
//! decides. `Classify::classify` takes nothing but the error, so the call's rules reach it, and
//! the facts come back, through the thread-local. That way both pass through any `when` or
//! hand-written impl that delegates.

use crate::values::causes;
use crate::values::failure::{CONFLICT, Failure, TOO_MANY_REQUESTS, Verdict};
use crate::values::policy::Statuses;
use std::error::Error;

/// The rules of the call that is judging an error.
pub(crate) struct ClassifyContext {
    statuses: Statuses,
    /// Whether an earlier request with the same key may still be running.
    conflict_is_transient: bool,
    /// The facts behind the last verdict that a classifier delegated.
    consulted: Option<Failure>,
}

/// The verdict of the first cause in the chain that is known, or else permanent.
///
/// ```
/// use retry_runtime::{Verdict, classify};
/// use std::io;
///
/// let reset = io::Error::from(io::ErrorKind::ConnectionReset);
/// let error = anyhow::Error::new(reset).context("loading the profile");
/// assert_eq!(classify(error.as_ref()), Verdict::Transient);
/// ```
#[must_use]
pub fn classify(error: &(dyn Error + 'static)) -> Verdict {
    verdict_of(causes::failure_of(error))
}

/// The verdict under the rules of the call that is judging, or else under the default ones.
pub(crate) fn verdict_of(failure: Failure) -> Verdict {
    let Some(mut rules) = super::with(|context| context.classifying.take()) else {
        return ClassifyContext::new(Statuses::DEFAULT, false).verdict(&failure);
    };
    let failure = complete(failure);
    let verdict = rules.verdict(&failure);
    rules.consulted = Some(failure);
    super::with(|context| context.classifying = Some(rules));
    verdict
}

impl ClassifyContext {
    pub fn new(statuses: Statuses, conflict_is_transient: bool) -> Self {
        Self { statuses, conflict_is_transient, consulted: None }
    }

    /// Runs a classifier, and `when` if there is one, for the innermost attempt.
    pub fn judge(self, ask: &dyn Fn() -> (Failure, Option<Verdict>)) -> Failure {
        struct Restore(Option<ClassifyContext>);
        impl Drop for Restore {
            fn drop(&mut self) {
                super::with(|context| context.classifying = self.0.take());
            }
        }
        let rules = Self::new(self.statuses, self.conflict_is_transient);
        let _restore = Restore(super::with(|context| context.classifying.replace(self)));
        let (mut failure, overruled) = ask();
        let consulted = super::with(|context| context.classifying.as_mut()?.consulted.take());
        if let Some(consulted) = consulted.filter(|_| !failure.has_cause) {
            failure = Failure { is_response: consulted.is_response, ..failure.or(&consulted) };
        }
        let mut failure = complete(failure);
        if let Some(verdict) = overruled {
            failure = failure.with_verdict(verdict);
        }
        let verdict = rules.verdict(&failure);
        if let Verdict::After(wait) = verdict {
            // A wait that comes with no status is most often a rate limit's.
            failure.is_throttled |= failure.status.is_none() && !wait.is_zero();
            failure = failure.with_retry_after(wait);
        }
        Failure { verdict: Some(verdict), ..failure }
    }

    fn verdict(&self, failure: &Failure) -> Verdict {
        let is_listed = |status| {
            self.statuses.contains(status)
                || (failure.is_throttled && self.statuses.contains(TOO_MANY_REQUESTS))
                || (status == CONFLICT && self.conflict_is_transient)
        };
        let is_asked_back = failure.is_refused && failure.retry_after.is_some();
        let by_facts = || {
            failure
                .status
                .map_or(failure.is_throttled || failure.is_timeout || is_asked_back, is_listed)
                .into()
        };
        match (failure.verdict.unwrap_or_else(by_facts), failure.retry_after) {
            (Verdict::Transient | Verdict::Now, Some(asked)) => Verdict::After(asked),
            (Verdict::After(own), Some(asked)) => Verdict::After(own.max(asked)),
            (verdict, _) => verdict,
        }
    }
}

/// Adds what the innermost attempt saw.
fn complete(failure: Failure) -> Failure {
    super::with_frames(|frames| match frames.last() {
        Some(frame) => frame.log.complete(failure),
        None => failure,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    fn judge(ask: impl Fn() -> Failure) -> Failure {
        ClassifyContext::new(Statuses::DEFAULT, true).judge(&|| (ask(), None))
    }

    #[test]
    fn a_delegated_verdict_brings_its_facts_and_the_calls_rules_end_with_the_judging() {
        let response = || Failure { is_response: true, ..Failure::default().with_status(409) };
        let judged = judge(|| verdict_of(response()).into());
        assert_eq!(judged, response().with_verdict(Verdict::Transient));
        assert_eq!(verdict_of(response()), Verdict::Permanent);
    }

    #[test]
    fn a_wait_without_a_status_is_throttling() {
        let after = |seconds| Failure::new(Verdict::After(Duration::from_secs(seconds)));
        assert!(
            judge(|| after(1)).is_throttled && judge(|| after(1).with_status(429)).is_throttled
        );
        assert!(
            !judge(|| after(0)).is_throttled && !judge(|| after(1).with_status(503)).is_throttled
        );
    }
}
