//! Turns what an error says, and what its attempt saw, into a verdict.
//!
//! If the attempt's last request failed, and the error has no opinion of its own, that failure
//! decides. `Classify::classify` takes nothing but the error, so the call's rules reach it, and
//! the facts come back, through the thread-local. That way both pass through any `when` or
//! hand-written impl that delegates.

use super::seen::Seen;
use super::stack;
pub(crate) use super::stack::Hearing;
use crate::values::causes;
use crate::values::failure::{CONFLICT, Failure, TOO_MANY_REQUESTS, Verdict};
use crate::values::policy::Statuses;
use std::error::Error;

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
    causes::failure_of(error).classify_now()
}

impl Failure {
    /// The verdict under the rules of the call that is judging, or else under the default ones.
    pub(crate) fn classify_now(self) -> Verdict {
        let Some(mut hearing) = stack::with(|ambient| ambient.hearing.take()) else {
            return Hearing::new(Statuses::DEFAULT, false).verdict(&self);
        };
        let failure = complete(self);
        let verdict = hearing.verdict(&failure);
        hearing.consulted = Some(failure);
        stack::with(|ambient| ambient.hearing = Some(hearing));
        verdict
    }
}

impl Hearing {
    pub fn new(statuses: Statuses, conflict_is_transient: bool) -> Self {
        Self { statuses, conflict_is_transient, consulted: None }
    }

    /// Runs a classifier, and `when` if there is one, for the innermost attempt.
    pub fn judge(self, ask: &dyn Fn() -> (Failure, Option<Verdict>)) -> Failure {
        struct Restore(Option<Hearing>);
        impl Drop for Restore {
            fn drop(&mut self) {
                stack::with(|ambient| ambient.hearing = self.0.take());
            }
        }
        let rules = Self::new(self.statuses, self.conflict_is_transient);
        let _restore = Restore(stack::with(|ambient| ambient.hearing.replace(self)));
        let (mut failure, overruled) = ask();
        let consulted = stack::with(|ambient| ambient.hearing.as_mut()?.consulted.take());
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
        let by_facts =
            || failure.status.map_or(failure.is_throttled || failure.is_timeout, is_listed).into();
        match (failure.verdict.unwrap_or_else(by_facts), failure.retry_after) {
            (Verdict::Transient | Verdict::Now, Some(asked)) => Verdict::After(asked),
            (Verdict::After(own), Some(asked)) => Verdict::After(own.max(asked)),
            (verdict, _) => verdict,
        }
    }
}

/// Adds what the innermost attempt saw.
fn complete(failure: Failure) -> Failure {
    let seen = stack::with_innermost(|frame| seen_for(&failure, &frame.seen));
    match seen.flatten() {
        Some(seen) => failure.or(&seen),
        None => failure,
    }
}

fn seen_for(failure: &Failure, seen: &Seen) -> Option<Failure> {
    if !failure.has_cause {
        // Text that ends early may have been cut, unless its length was known or it came from elsewhere.
        let may_be_cut = failure.ends_early && !seen.body_has_length.unwrap_or(failure.is_unknown);
        let last = seen.notes.as_ref().and_then(|notes| notes.last.clone());
        return last.or_else(|| may_be_cut.then(|| Failure::caused(true, false)));
    }
    let notes = seen.notes.as_ref()?;
    // An error keeps its response's status and URL, but not the headers.
    let is_alike = |response: &&Failure| {
        response.status == failure.status && failure.url.is_none_or(|url| response.url == Some(url))
    };
    let alike = notes.responses.iter().filter(|_| !failure.is_response).filter(is_alike);
    alike.max_by_key(|response| response.retry_after).cloned()
}
