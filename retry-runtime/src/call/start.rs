//! Lets an attempt begin, once the wait, the breaker and the budget allow it.

use super::{After, Call, Phase};
use crate::budget::Turn;
use crate::context;
use crate::policy::{NEVER, Nanos, SECOND, nanos};
use crate::{BreakerState, Limit};
use std::task::Waker;
use std::time::Duration;
use tokio::time::Instant;

/// The longest wait for a server or the budget, in a call without a deadline.
pub(super) const LONGEST_WAIT: Nanos = 3600 * SECOND;

pub(super) enum Step {
    /// The phase is now `Running` or `Refused`.
    Done,
    /// Ask again at this time, or when woken.
    WaitUntil(Instant),
}

impl Call<'_> {
    #[inline(never)]
    pub(super) fn start_first(&mut self, body_type: &'static str) {
        self.site.name_after(body_type);
        self.is_nested = context::with_current(|_, _| ()).is_some();
        if let Some(budget) = self.budget() {
            budget.first_attempt_begun();
        }
        self.begin(0);
    }

    pub(super) fn start_retry(&mut self, after: After, waker: &Waker) -> Step {
        let (now, end) = (self.now(), self.end());
        if now < self.began {
            return Step::WaitUntil(self.instant(self.began));
        }
        let refusal = if now >= end {
            Limit::Deadline
        } else if self.breaker_is_open() {
            Limit::Breaker
        } else {
            // The last part of the time is left to the attempt, or to the caller.
            let last_call =
                if end == NEVER { self.began.saturating_add(LONGEST_WAIT) } else { end - end / 20 };
            match self.ask_budget(after, now, waker) {
                Turn::Now => {
                    self.begin(now);
                    return Step::Done;
                }
                Turn::Later(pause) if now < last_call => {
                    return Step::WaitUntil(self.instant(last_call.min(now + nanos(pause))));
                }
                Turn::Later(_) | Turn::Hopeless => Limit::Budget,
            }
        };
        self.refuse(refusal);
        Step::Done
    }

    pub(super) fn breaker_is_open(&self) -> bool {
        self.breaker().is_some_and(|breaker| breaker.state() == BreakerState::Open)
    }

    fn ask_budget(&mut self, after: After, now: Nanos, waker: &Waker) -> Turn {
        let (instant, waited) = (self.instant(now), Duration::from_nanos(now - self.began));
        match &mut self.seat {
            // Polling a server that answers is no storm.
            Some(seat) if after != After::NotReady => {
                seat.ask(instant, self.frame.number, waited, waker)
            }
            _ => Turn::Now,
        }
    }

    #[inline]
    fn begin(&mut self, now: Nanos) {
        let number = self.frame.number + 1;
        self.frame.limit = self.settings().attempt_end(number, now);
        self.frame.is_repeat = number > 1;
        if (self.is_nested || self.overrides.is_some()) && !self.fit_in() {
            return self.refuse(Limit::Breaker);
        }
        self.frame.number = number;
        self.began = now;
        self.phase = Phase::Running;
    }

    /// Takes on the enclosing attempt's limit, and passes the breaker. False if that is open.
    #[inline(never)]
    fn fit_in(&mut self) -> bool {
        let mut probes = Vec::new();
        if self.is_nested {
            self.frame.limit = self.frame.limit.min(self.enclosing_limit());
            context::with_current(|enclosing, _| {
                self.frame.is_repeat |= enclosing.is_repeat;
                if let Some(notes) = &enclosing.notes {
                    probes.clone_from(&notes.probes);
                }
            });
        }
        // A probe's own inner calls must pass, or a breaker that they share could never close.
        if let Some(breaker) = self.breaker().filter(|breaker| !probes.contains(&breaker.id())) {
            self.ticket = breaker.admit(self.site.name());
            match self.ticket {
                None => return false,
                Some(ticket) if ticket.is_probe => probes.push(breaker.id()),
                Some(_) => {}
            }
        }
        if !probes.is_empty() || self.frame.notes.is_some() {
            self.frame.notes().probes = probes;
        }
        true
    }

    #[cold]
    fn refuse(&mut self, limit: Limit) {
        let after_timeout = self.phase == Phase::Waiting(After::Timeout);
        self.phase = Phase::Refused { limit, after_timeout };
    }
}
