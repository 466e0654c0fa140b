//! One call as plain data. It alone decides whether to go, wait or stop.
//!
//! It is given the time and a seed, and neither sleeps nor logs. A driver asks [`Engine::admit`]
//! for a permit, makes the attempt, and hands the permit back to [`Engine::settle`].

mod backoff;
mod history;
#[cfg(test)]
mod tests;

use crate::guards::breaker::Ticket;
use crate::guards::budget::{FailedAttempt, GateKey, Sample, Turn};
use crate::guards::{Breaker, Budget};
use crate::values::event::{BreakerState, Next, Outcome, Stop};
use crate::values::failure::{Failure, Origin};
use crate::values::policy::{NEVER, Nanos, SECOND, Settings, nanos};
use crate::values::rare::Rare;
use backoff::Asked;
use history::History;
use std::task::Waker;
use std::time::{Duration, Instant};

/// Timers fire up to this much late.
const TICK: Nanos = SECOND / 1000;
/// The longest wait for a server or the budget, in a call without a deadline.
const LONGEST_WAIT: Nanos = 3600 * SECOND;

/// What a call runs under.
#[derive(Clone, Copy)]
pub(crate) struct Terms<'a> {
    pub settings: &'a Settings,
    pub budget: Option<&'a Budget>,
    pub breaker: Option<&'a Breaker>,
}

/// The present. Every `Nanos` in the engine counts from `started`.
#[derive(Clone, Copy)]
pub(crate) struct Now {
    pub started: Instant,
    pub elapsed: Nanos,
    /// When an enclosing attempt is cut.
    pub enclosing_limit: Nanos,
    /// Tells clocks apart, since each paused runtime has its own.
    pub clock: u64,
    /// Whether the caller wants no further attempt.
    pub is_stopped: bool,
}

/// Leave to make one attempt.
#[derive(Clone, Copy)]
pub(crate) struct Permit {
    pub number: u32,
    pub began: Nanos,
    pub ticket: Option<Ticket>,
}

#[derive(Clone, Copy)]
pub(crate) enum Admission {
    Go(Permit),
    /// Ask again at this time, or when woken.
    WaitUntil(Nanos),
    Stop(Stop),
}

/// How an attempt ended.
pub(crate) struct Ending<'a> {
    pub outcome: Outcome,
    pub failure: &'a Failure,
    /// The server that it last dealt with.
    pub server: Option<Origin>,
    pub is_unrepeatable: bool,
    /// What the inner call spent whose failure this is.
    pub inner: Spent,
    /// For the jitter. Only a call's first is used.
    pub seed: u64,
}

/// The retries that a call has used up, which count against an enclosing call's too.
#[derive(Clone, Copy, Default)]
pub(crate) struct Spent {
    pub retries: u32,
    /// Whether the budget spared the server some of them.
    pub were_withheld: bool,
}

pub(crate) struct Settled {
    pub next: Next,
    /// The breaker's new state, if this attempt changed it.
    pub breaker: Option<BreakerState>,
}

#[derive(Default)]
pub(crate) struct Engine {
    attempts: u32,
    /// Boxed, so that a call which succeeds stays small.
    history: Rare<History>,
}

impl Terms<'_> {
    /// When the call must be over.
    fn end(&self, now: Now) -> Nanos {
        self.settings.deadline.unwrap_or(NEVER).min(now.enclosing_limit)
    }

    /// The longest wait after `time` that leaves a moment for an attempt.
    fn room(&self, now: Now, time: Nanos, asked: Asked) -> Nanos {
        match self.end(now) {
            NEVER if asked.least() > Some(LONGEST_WAIT) => 0,
            end => end.saturating_sub(time).saturating_sub(TICK),
        }
    }

    fn breaker_is_open(&self, now: Now) -> bool {
        self.breaker.is_some_and(|breaker| breaker.state_at(now.instant()) == BreakerState::Open)
    }
}

impl Now {
    pub fn instant(self) -> Instant {
        self.at(self.elapsed)
    }

    fn at(self, time: Nanos) -> Instant {
        self.started + Duration::from_nanos(time)
    }
}

impl Permit {
    /// When the call's own limits cut the attempt.
    #[inline]
    pub fn limit(self, settings: &Settings) -> Nanos {
        settings.attempt_end(self.number, self.began)
    }

    /// Gives back the permit of an attempt that was dropped.
    pub fn abandon(self, terms: Terms<'_>) {
        if let Some((breaker, ticket)) = terms.breaker.zip(self.ticket) {
            breaker.abandoned(ticket);
        }
    }

    #[inline]
    fn tell_breaker(self, terms: Terms<'_>, failed_at: Option<Instant>) -> Option<BreakerState> {
        let (ticket, breaker) = (self.ticket?, terms.breaker?);
        match failed_at {
            Some(now) => breaker.failed(ticket, now),
            None => breaker.answered(ticket),
        }
    }

    /// A retry that had only the rest of the deadline shows no overload by timing out.
    fn had_its_time(self, terms: Terms<'_>, now: Now) -> bool {
        self.number == 1 || now.elapsed < terms.end(now)
    }

    fn sample(self, settings: &Settings, now: Now) -> Sample {
        let enclosing = now.enclosing_limit.saturating_sub(self.began);
        let limit = Duration::from_nanos(
            settings.attempt_end(settings.max.saturating_add(1), 0).min(enclosing),
        );
        Sample { call_began: now.started, sent: now.at(self.began), ended: now.instant(), limit }
    }
}

impl Engine {
    #[inline]
    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    pub fn spent(&self) -> Spent {
        let others = self.history.as_ref().map(|history| history.others).unwrap_or_default();
        Spent { retries: self.attempts.saturating_sub(1).saturating_add(others.retries), ..others }
    }

    /// Admits the first attempt, which only an open breaker can refuse.
    ///
    /// Here and below, a call that has nothing to return is not refused, unless it `can_stop`.
    #[inline]
    pub fn admit_first(&mut self, terms: Terms<'_>, started: Instant, can_stop: bool) -> Admission {
        self.issue(terms, started, 0, can_stop)
    }

    /// Admits a retry, once its wait is over and the breaker and the budget allow it.
    pub fn admit(
        &mut self,
        terms: Terms<'_>,
        now: Now,
        waker: &Waker,
        can_stop: bool,
    ) -> Admission {
        let due = self.history.as_ref().map_or(0, |history| history.due);
        let stop = if now.is_stopped {
            Some(Stop::Signal)
        } else if now.elapsed < due {
            return Admission::WaitUntil(due);
        } else if now.elapsed >= terms.end(now) {
            Some(Stop::Deadline)
        } else if terms.breaker_is_open(now) {
            Some(Stop::Breaker)
        } else {
            match self.ask_budget(terms, now, waker) {
                Turn::Go => None,
                Turn::AskAt(time) => return Admission::WaitUntil(nanos(time - now.started)),
                Turn::GiveUp => Some(Stop::Budget),
            }
        };
        stop.filter(|_| can_stop).map_or_else(
            || self.issue(terms, now.instant(), now.elapsed, can_stop),
            Admission::Stop,
        )
    }

    #[inline]
    pub fn issue(
        &mut self,
        terms: Terms<'_>,
        instant: Instant,
        began: Nanos,
        can_stop: bool,
    ) -> Admission {
        let ticket = match terms.breaker.map(|breaker| breaker.admit(instant)) {
            Some(None) if can_stop => return Admission::Stop(Stop::Breaker),
            ticket => ticket.flatten(),
        };
        self.attempts = self.attempts.saturating_add(1);
        Admission::Go(Permit { number: self.attempts, began, ticket })
    }

    /// Makes the running attempt a first one that began at `now`, since it has made progress.
    /// Gives the breaker's new state too, if it has one.
    pub fn restart(
        &mut self,
        permit: Permit,
        terms: Terms<'_>,
        now: Instant,
    ) -> (Permit, Option<BreakerState>) {
        let breaker = permit.tell_breaker(terms, None);
        *self = Self { attempts: 1, history: Rare::default() };
        let ticket = permit.ticket.and_then(|_| terms.breaker?.admit(now));
        (Permit { number: 1, began: 0, ticket }, breaker)
    }

    fn ask_budget(&mut self, terms: Terms<'_>, now: Now, waker: &Waker) -> Turn {
        let retries = self.spent().retries;
        self.history.as_mut().map_or(Turn::Go, |history| {
            history.ask_budget(terms, now, waker, self.attempts, retries)
        })
    }

    /// Whether a success concerns the budget, which saves the others a look at the clock.
    #[inline]
    pub fn wants_time_of_success(&self, terms: Terms<'_>) -> bool {
        self.history.is_some() || terms.budget.is_some_and(Budget::is_listening)
    }

    /// Ends the call with a value. Gives the breaker's new state, if it has one.
    #[inline]
    pub fn succeed(
        &mut self,
        permit: Permit,
        terms: Terms<'_>,
        now: Option<Now>,
        origin: Option<Origin>,
    ) -> Option<BreakerState> {
        if let Some(now) = now {
            self.tell_budget_of_answer(permit, terms, now, origin);
        }
        permit.tell_breaker(terms, None)
    }

    /// Decides after an attempt that did not succeed.
    pub fn settle(
        &mut self,
        permit: Permit,
        terms: Terms<'_>,
        now: Now,
        ending: &Ending<'_>,
    ) -> Settled {
        let is_transient = ending.outcome == Outcome::Transient;
        // A server that throttles is up. One that says not to retry its 5xx has failed all the same.
        let failure = ending.failure;
        let is_declined = failure.is_overruled && matches!(failure.status, Some(500..));
        let has_failed = (is_transient && !failure.is_throttled) || is_declined;
        let breaker = permit.tell_breaker(terms, has_failed.then(|| now.instant()));
        let next = self.decide(permit, terms, now, ending);
        let origin = ending.failure.origin().map(Origin::of).or(ending.server);
        if !is_transient {
            self.tell_budget_of_answer(permit, terms, now, origin);
        } else if let Some(budget) = terms.budget {
            let mut failed = FailedAttempt {
                key: GateKey {
                    clock: now.clock,
                    server: origin,
                    is_throttled: ending.failure.is_throttled,
                },
                sample: permit.sample(terms.settings, now),
                is_timeout: ending.failure.is_timeout && permit.had_its_time(terms, now),
                is_unobserved: origin != ending.server,
                retries: self.spent().retries,
            };
            // A timeout that came before the call's own limits shows one that is set in the body.
            if failed.is_timeout
                && now.elapsed < permit.limit(terms.settings).min(now.enclosing_limit)
            {
                failed.sample.limit = failed.sample.ended - failed.sample.sent;
            }
            let membership = self.history.as_mut().and_then(|history| history.membership.take());
            let membership = budget.failed(membership, failed, matches!(next, Next::Wait(_)));
            if let Some(history) = &mut *self.history {
                history.membership = membership;
            }
        }
        Settled { next, breaker }
    }

    fn decide(&mut self, permit: Permit, terms: Terms<'_>, now: Now, ending: &Ending<'_>) -> Next {
        if ending.inner.retries > 0 {
            let others = &mut self.history(ending.seed).others;
            others.retries = others.retries.saturating_add(ending.inner.retries);
            others.were_withheld = ending.inner.were_withheld;
        }
        let spent = self.spent();
        Next::Stop(match ending.outcome {
            Outcome::Permanent if ending.failure.is_unknown => Stop::Unclassified,
            Outcome::Permanent => Stop::Permanent,
            _ if now.elapsed >= terms.end(now) => Stop::Deadline,
            _ if ending.is_unrepeatable => Stop::Unrepeatable,
            _ if now.is_stopped => Stop::Signal,
            _ if spent.retries >= terms.settings.max && spent.were_withheld => Stop::Budget,
            _ if spent.retries >= terms.settings.max => Stop::Attempts,
            _ if terms.breaker_is_open(now) => Stop::Breaker,
            _ => return self.history(ending.seed).plan_retry(permit, terms, now, ending),
        })
    }

    fn history(&mut self, seed: u64) -> &mut History {
        self.history.get_or_insert_with(|| Box::new(History::new(seed)))
    }

    /// Any answer shows that the server is up. So polling is never held: it leaves its membership.
    fn tell_budget_of_answer(
        &mut self,
        permit: Permit,
        terms: Terms<'_>,
        now: Now,
        origin: Option<Origin>,
    ) {
        let membership = self.history.as_mut().and_then(|history| history.membership.take());
        if let Some(budget) = terms.budget {
            budget.answered(membership, now.clock, origin, permit.sample(terms.settings, now));
        }
    }
}
