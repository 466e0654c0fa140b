//! The schedule of a call that retries: its next wait, and how far the budget has delayed it.

use super::backoff::{Asked, Waits};
use super::{Ending, Now, Permit, Spent, TICK, Terms};
use crate::guards::budget::{Membership, Schedule, Turn};
use crate::values::event::{Next, Outcome, Stop};
use crate::values::failure::Verdict;
use crate::values::policy::{Nanos, SECOND, nanos};
use std::task::Waker;
use std::time::Duration;

/// How many retries are looked ahead at one by one. Later ones are taken to be like the last.
const LOOK_AHEAD: u32 = 64;
/// The budget may make a call longer by one part in this many, and by this much.
const LATE_PART: Nanos = 3;
const LATE_EXTRA: Nanos = 5 * SECOND;

/// What a call keeps once an attempt has not succeeded.
pub(super) struct History {
    waits: Waits,
    /// Retries that inner calls made, or that the budget withheld.
    pub others: Spent,
    /// When the wait for the next attempt ends.
    pub due: Nanos,
    /// How far the budget has put it behind its schedule.
    pub held: Nanos,
    /// Whether it is in the budget's line, since a late timer is no hold.
    is_in_line: bool,
    /// How long the last attempt took, and the wait that it was asked for.
    took: Nanos,
    asked: Asked,
    pub membership: Option<Membership>,
}

impl History {
    pub fn new(seed: u64) -> Self {
        Self {
            waits: Waits::new(seed),
            others: Spent::default(),
            due: 0,
            held: 0,
            is_in_line: false,
            took: 0,
            asked: Asked::Nothing,
            membership: None,
        }
    }

    pub fn ask_budget(
        &mut self,
        terms: Terms<'_>,
        now: Now,
        waker: &Waker,
        attempts: u32,
        retries: u32,
    ) -> Turn {
        let Some(mut membership) = self.membership.take() else { return Turn::Go };
        let plain =
            || self.plain_backoff(terms, now, attempts, terms.settings.max.saturating_sub(retries));
        let schedule = || self.schedule(terms, now, retries, plain());
        let turn = membership.ask(now.instant(), waker, schedule);
        match turn {
            Turn::Go if self.is_in_line => self.held += now.elapsed - self.due,
            Turn::GiveUp => {
                let retries = self.others.retries.saturating_add(plain().retries);
                self.others = Spent { retries, were_withheld: true };
            }
            Turn::Go | Turn::AskAt(_) => {}
        }
        self.is_in_line = matches!(turn, Turn::AskAt(_));
        self.membership = Some(membership);
        turn
    }

    fn schedule(&self, terms: Terms<'_>, now: Now, retries: u32, plain: Forecast) -> Schedule {
        let deadline = terms.end(now);
        let plain_end = plain.last_retry.saturating_add(self.took);
        let late_end = plain_end.saturating_add(plain_end / LATE_PART).saturating_add(LATE_EXTRA);
        let overdue = late_end.min(deadline).saturating_sub(plain.shortest);
        Schedule {
            call_began: now.started,
            last_retry: now.at(plain.last_retry),
            retries: retries.saturating_add(plain.retries),
            overdue: now.at(overdue),
            latest: now.at(deadline.saturating_sub(plain.shortest)),
            deadline: now.at(deadline),
        }
    }

    /// What a call that is behind its schedule may shorten `wait` to.
    fn shortened(&self, wait: Nanos) -> Nanos {
        self.asked.least().unwrap_or(wait / 2).min(wait)
    }

    pub fn plan_retry(
        &mut self,
        permit: Permit,
        terms: Terms<'_>,
        now: Now,
        ending: &Ending<'_>,
    ) -> Next {
        self.took = now.elapsed.saturating_sub(permit.began);
        let has_failed_again = ending.outcome == Outcome::Transient && self.asked.least() > Some(0);
        self.asked = match ending.failure.retry_after.map(nanos) {
            Some(wait) if has_failed_again => Asked::AtLeast(wait),
            Some(wait) => Asked::Exactly(wait),
            None if ending.failure.verdict == Some(Verdict::Now) => Asked::Exactly(0),
            None => Asked::Nothing,
        };
        let room = terms.room(now, now.elapsed, self.asked);
        match self.waits.next(terms.settings, permit.number, self.asked, room) {
            Some(wait) => {
                // Time in the budget's line was backoff too, so the call catches up on its schedule.
                let spared = self.held.min(wait - self.shortened(wait));
                let wait = wait - spared;
                (self.due, self.held) = (now.elapsed + wait, self.held - spared);
                Next::Wait(Duration::from_nanos(wait))
            }
            None if self.asked.least() > Some(0) => Next::Stop(Stop::RetryAfter),
            None => Next::Stop(Stop::Deadline),
        }
    }

    /// What plain backoff would still do, if all its retries failed as the last attempt did.
    pub fn plain_backoff(&self, terms: Terms<'_>, now: Now, attempts: u32, most: u32) -> Forecast {
        let (mut waits, asked) = (self.waits, self.asked.again());
        let last_retry = self.due.saturating_sub(self.held);
        let shortest = self.took.saturating_add(self.took / 2).saturating_add(5 * TICK);
        let mut forecast = Forecast { last_retry, retries: 1, shortest };
        let mut step = 0;
        while forecast.retries < most.min(LOOK_AHEAD) {
            let took = terms.settings.grown(self.took, forecast.retries + 1);
            let failed = forecast.last_retry.saturating_add(took);
            let retry = attempts.saturating_add(forecast.retries);
            let room = terms.room(now, failed, asked);
            let Some(wait) = waits.next(terms.settings, retry, asked, room) else {
                return forecast;
            };
            step = took + wait;
            forecast.last_retry = failed + wait;
            forecast.retries += 1;
            forecast.shortest = forecast.shortest.saturating_add(took + self.shortened(wait));
        }
        let rest = step.saturating_mul(most.saturating_sub(LOOK_AHEAD).into());
        forecast.last_retry = forecast.last_retry.saturating_add(rest).min(terms.end(now));
        forecast.retries = most;
        forecast
    }
}

/// What is left of a call under plain backoff.
#[derive(Clone, Copy)]
pub(super) struct Forecast {
    pub last_retry: Nanos,
    pub retries: u32,
    /// How long those retries take with shortened waits.
    shortest: Nanos,
}
