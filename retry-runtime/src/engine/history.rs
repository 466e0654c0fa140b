//! The schedule of a call that retries: its next wait, and how far the budget has delayed it.

use super::backoff::{Asked, Waits};
use super::{Ending, LONGEST_WAIT, Now, Permit, Spent, Terms};
use crate::guards::budget::{Patience, Seat, Turn};
use crate::values::event::{Next, Outcome, Stop};
use crate::values::failure::Verdict;
use crate::values::policy::{NEVER, Nanos, nanos};
use std::task::Waker;
use std::time::Duration;

/// How many retries are looked ahead at one by one. Later ones are taken to be like the last.
const LOOK_AHEAD: u32 = 64;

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
    pub seat: Option<Seat>,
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
            seat: None,
        }
    }

    pub fn ask_budget(
        &mut self,
        terms: Terms<'_>,
        now: Now,
        waker: &Waker,
        attempts: u32,
        retries_left: u32,
    ) -> Turn {
        let Some(mut seat) = self.seat.take() else { return Turn::Go };
        let plain = || self.plain_backoff(terms, now, attempts, retries_left);
        let turn = seat.ask(now.instant(), attempts, waker, || Patience {
            began: now.started,
            due: now.at(self.due),
            held: Duration::from_nanos(self.held),
            last_retry: now.at(plain().0),
            end: now.at(match terms.end(now) {
                NEVER => self.due.saturating_add(LONGEST_WAIT),
                end => end,
            }),
        });
        match turn {
            Turn::Go if self.is_in_line => self.held += now.elapsed - self.due,
            Turn::GiveUp => {
                let retries = self.others.retries.saturating_add(plain().1);
                self.others = Spent { retries, were_withheld: true };
            }
            Turn::Go | Turn::AskAt(_) => {}
        }
        self.is_in_line = matches!(turn, Turn::AskAt(_));
        self.seat = Some(seat);
        turn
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
                let least = self.asked.least().unwrap_or(terms.settings.base / 2);
                let spared = self.held.min(wait.saturating_sub(least));
                let wait = wait - spared;
                (self.due, self.held) = (now.elapsed + wait, self.held - spared);
                Next::Wait(Duration::from_nanos(wait))
            }
            None if self.asked.least() > Some(0) => Next::Stop(Stop::RetryAfter),
            None => Next::Stop(Stop::Deadline),
        }
    }

    /// When plain backoff would start its last retry if all failed as the last attempt did, and
    /// how many retries it would still make.
    pub fn plain_backoff(
        &self,
        terms: Terms<'_>,
        now: Now,
        attempts: u32,
        most: u32,
    ) -> (Nanos, u32) {
        let (mut waits, mut start, mut step) = (self.waits, self.due.saturating_sub(self.held), 0);
        for retries in 1..most.min(LOOK_AHEAD) {
            let took = terms.settings.grown(self.took, retries + 1);
            let failed = start.saturating_add(took);
            let room = terms.room(now, failed, self.asked.again());
            let retry = attempts.saturating_add(retries);
            let Some(wait) = waits.next(terms.settings, retry, self.asked.again(), room) else {
                return (start, retries);
            };
            (start, step) = (failed + wait, took + wait);
        }
        let rest = step.saturating_mul(most.saturating_sub(LOOK_AHEAD).into());
        (start.saturating_add(rest).min(terms.end(now)), most)
    }
}
