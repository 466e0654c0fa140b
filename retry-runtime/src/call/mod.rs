//! One call of a retried function. Nothing here but `future` is generic or sleeps.
//!
//! `start` lets attempts begin, `failure` gathers the facts of one that failed, and `decide` is the
//! one place that chooses between a retry and a stop.

mod decide;
mod failure;
mod future;
mod site;
mod start;

use crate::breaker::Ticket;
use crate::budget::{PATIENCE, Seat, Timing};
use crate::context::{self, Effects, Frame, InnerFailure};
use crate::policy::{NEVER, Nanos, Settings, nanos};
use crate::report::{self, Event, Next, Outcome, Stop};
use crate::{Breaker, Budget, Limit};
pub use future::{Describe, Errors, Keeper, Kept, Retry, Values};
pub use site::{Overrides, Site};
use std::time::Duration;
use tokio::time::Instant;

/// All times are nanoseconds from the call's start.
struct Call<'a> {
    site: &'static Site,
    overrides: Option<&'a Overrides<'a>>,
    frame: Frame,
    phase: Phase,
    /// When the attempt began, or when the wait for the next one ends.
    began: Nanos,
    seat: Option<Seat<'a>>,
    ticket: Option<Ticket>,
    is_nested: bool,
    /// Whether a request with this call's key may have arrived without our hearing back.
    outcome_is_unknown: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    New,
    Running,
    /// Between attempts, after one that went this way.
    Waiting(After),
    /// The attempt was cut, and has not been judged yet.
    Cut,
    /// No further attempt could start.
    Refused {
        limit: Limit,
        after_timeout: bool,
    },
    Over,
}

#[derive(Clone, Copy, PartialEq)]
enum After {
    Failure,
    Timeout,
    NotReady,
}

impl<'a> Call<'a> {
    #[inline]
    fn new(site: &'static Site, overrides: Option<&'a Overrides<'a>>) -> Self {
        let frame = Frame {
            started: Some(Instant::now()),
            limit: NEVER,
            number: 0,
            is_repeat: false,
            effects: Effects::default(),
            notes: None,
        };
        Self {
            site,
            overrides,
            frame,
            phase: Phase::New,
            began: 0,
            seat: None,
            ticket: None,
            is_nested: false,
            outcome_is_unknown: false,
        }
    }

    /// Ends the call with a value.
    #[inline(never)]
    fn succeed(&mut self) {
        self.phase = Phase::Over;
        if self.is_nested {
            self.keep_sibling_failure_fresh();
        }
        if self.ticket.is_some() {
            self.tell_breaker(true);
        }
        if self.frame.number > 1
            || self.budget().is_some_and(Budget::is_short)
            || report::wants_first_success()
        {
            self.record_success();
        }
    }

    #[cold]
    fn record_success(&mut self) {
        let now = self.now();
        self.tell_budget_of_answer(now);
        self.frame.effects.may_have_written = true;
        report::publish(&self.event(now, Outcome::Success, Next::Stop(Stop::Succeeded)));
    }

    /// Under `join!`, a sibling's failure ends the enclosing attempt only once this call is over.
    #[inline(never)]
    fn keep_sibling_failure_fresh(&self) {
        context::with_current(|enclosing, _| {
            if let Some(failure) =
                enclosing.notes.as_mut().and_then(|notes| notes.inner_failure.as_mut())
            {
                failure.is_fresh |= self.started() < failure.at;
            }
        });
    }

    /// Charges this call's retries to the enclosing attempt, in case the failure ends it.
    fn tell_enclosing(&self, stop: Stop, request: Option<(u64, Option<u16>)>) {
        let failure = InnerFailure {
            retries: self.retries(),
            // A call that had little time to wait proves nothing, so one with more may go on.
            lacked_budget: stop == Stop::Budget
                && self.began < self.end().saturating_sub(nanos(PATIENCE)),
            at: Instant::now(),
            request,
            is_fresh: true,
        };
        context::with_current(|enclosing, _| enclosing.notes().add_inner_failure(failure));
    }

    #[inline(never)]
    fn tell_breaker(&mut self, is_answer: bool) {
        if let Some(ticket) = self.ticket.take()
            && let Some(breaker) = self.breaker()
        {
            if is_answer {
                breaker.answered(ticket, self.site.name());
            } else {
                breaker.failed(ticket, self.site.name());
            }
        }
    }

    fn tell_budget_of_answer(&mut self, now: Nanos) {
        let since_began = |time: Nanos| Duration::from_nanos(time.saturating_sub(self.began));
        let timing = Timing { took: since_began(now), limit: since_began(self.frame.limit) };
        let now = self.instant(now);
        if let Some(seat) = &mut self.seat {
            seat.settle(now, Some(timing));
        } else if let Some(budget) = self.budget().filter(|budget| budget.is_short()) {
            budget.first_attempt_answered(timing);
        }
    }

    fn event(&self, now: Nanos, outcome: Outcome, next: Next) -> Event {
        let is_last_of_write = self.site.is_keyed && matches!(next, Next::Stop(_));
        let elapsed = if outcome == Outcome::NotMade { 0 } else { now.saturating_sub(self.began) };
        Event {
            function: self.site.name(),
            attempt: self.frame.number,
            max_attempts: self.settings().max + 1,
            elapsed: Duration::from_nanos(elapsed),
            total: Duration::from_nanos(now),
            outcome,
            error: None,
            status: None,
            retry_after: None,
            next,
            may_have_applied: is_last_of_write.then_some(self.frame.effects.may_have_written),
            breaker: self.breaker().map(Breaker::state),
        }
    }

    /// Retries made so far, with those of inner calls.
    fn retries(&self) -> u32 {
        let inner = self.frame.notes.as_ref().map_or(0, |notes| notes.inner_retries);
        self.frame.number.saturating_sub(1).saturating_add(inner)
    }

    /// When the call must be over, by its own deadline or the enclosing attempt's limit.
    fn end(&self) -> Nanos {
        self.settings().deadline.unwrap_or(NEVER).min(self.enclosing_limit())
    }

    fn enclosing_limit(&self) -> Nanos {
        let skipped = self.frame.notes.as_ref().map_or(Duration::ZERO, |notes| notes.skipped);
        context::limit_from(self.started() + skipped)
    }

    #[inline]
    fn started(&self) -> Instant {
        self.frame.started.unwrap_or_else(Instant::now)
    }

    fn now(&self) -> Nanos {
        nanos(self.started().elapsed())
    }

    #[inline]
    fn instant(&self, time: Nanos) -> Instant {
        self.started() + Duration::from_nanos(time)
    }

    #[inline]
    fn settings(&self) -> &'a Settings {
        self.overrides
            .and_then(|overrides| overrides.policy)
            .map_or(&self.site.settings, |policy| &policy.0)
    }

    #[inline]
    fn budget(&self) -> Option<&'a Budget> {
        let given = self.overrides.and_then(|overrides| overrides.budget);
        self.site.has_budget.then(|| given.unwrap_or(&self.site.budget))
    }

    #[inline]
    fn breaker(&self) -> Option<&'a Breaker> {
        self.overrides?.breaker
    }

    #[cold]
    fn abandon(&mut self) {
        if let Some((ticket, breaker)) = self.ticket.zip(self.breaker()) {
            breaker.abandoned(ticket);
        }
        if self.is_nested {
            self.tell_enclosing(Stop::Dropped, None);
        }
        // Nobody gets a result, so only this event can say that the write may have landed.
        if self.site.is_keyed && self.phase != Phase::New {
            let is_running = self.phase == Phase::Running;
            self.frame.effects.may_have_written |= is_running;
            let outcome = if is_running { Outcome::Transient } else { Outcome::NotMade };
            report::publish(&self.event(self.now(), outcome, Next::Stop(Stop::Dropped)));
        }
    }
}

impl Drop for Call<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.phase != Phase::Over {
            self.abandon();
        }
    }
}
