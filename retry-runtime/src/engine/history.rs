//! The schedule of a call that retries: its next wait, and how far the budget has delayed it.

use super::backoff::{Asked, Waits};
use super::{AttemptResult, Spent, Time};
use crate::guards::budget::{Membership, Schedule, Turn};
use crate::values::event::{Next, Outcome, Stop};
use crate::values::failure::Verdict;
use crate::values::policy::{NEVER, Nanos, SECOND, Settings, UNLIMITED, nanos};
use std::task::Waker;
use std::time::Duration;

/// Timers fire up to this much late.
const TICK: Nanos = SECOND / 1000;
/// The longest that a server is waited for, in a call with no deadline but a limit on its retries.
const LONGEST_WAIT: Nanos = 3600 * SECOND;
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
    held: Nanos,
    /// Whether it is in the budget's line, since a late timer is no hold.
    is_in_line: bool,
    /// How long the last attempt took, and the wait that it was asked for.
    took: Nanos,
    asked: Asked,
    /// Whether the last attempt failed, and was not just too early for `until`.
    pub has_failed: bool,
    within_end: Nanos,
    /// The waits that a test has skipped.
    pub skipped: Nanos,
    pub membership: Option<Membership>,
    pub last_failure: Option<String>,
}

/// What is left of a call under plain backoff, if all its retries fail as the last attempt did.
#[derive(Clone, Copy)]
pub(super) struct Forecast {
    pub last_retry: Nanos,
    pub retries: u32,
    /// How long those retries take with shortened waits.
    shortest: Nanos,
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
            has_failed: false,
            within_end: NEVER,
            skipped: 0,
            membership: None,
            last_failure: None,
        }
    }

    pub fn plan_retry(
        &mut self,
        settings: &Settings,
        time: Time,
        AttemptResult { log, failure, .. }: AttemptResult<'_>,
        outcome: Outcome,
    ) -> Next {
        self.took = time.elapsed.saturating_sub(log.began());
        (self.has_failed, self.within_end) = (outcome == Outcome::Transient, time.within_end);
        let has_failed_again = self.has_failed && self.asked.least() > Some(0);
        self.asked = match failure.retry_after.map(nanos) {
            Some(wait) if has_failed_again => Asked::AtLeast(wait),
            Some(wait) => Asked::Exactly(wait),
            None if failure.verdict == Some(Verdict::Now) => Asked::Exactly(0),
            None => Asked::Nothing,
        };
        let room = room(settings, time.end, time.elapsed, self.asked);
        let within = self.within_left(time.elapsed);
        let Some(wait) =
            next_wait(&mut self.waits, settings, log.number(), self.asked, room, within)
        else {
            let was_asked = self.asked.least() > Some(0);
            return Next::Stop(if was_asked { Stop::RetryAfter } else { Stop::Deadline });
        };
        // Time in the budget's line was backoff too, so the call catches up on its schedule.
        let spared = self.held.min(wait - self.shortened(wait));
        self.held -= spared;
        // An attempt that ran beside this one may have been asked for a longer wait.
        self.due = self.due.max(time.elapsed + wait - spared);
        Next::Wait(Duration::from_nanos(self.due - time.elapsed))
    }

    fn within_left(&self, time: Nanos) -> Option<Nanos> {
        (self.within_end != NEVER).then(|| self.within_end.saturating_sub(time))
    }

    /// What a call that is behind its schedule may shorten `wait` to.
    fn shortened(&self, wait: Nanos) -> Nanos {
        self.asked.least().unwrap_or(wait / 2).min(wait)
    }

    /// `retries` are those that the call has spent, by its own `attempts` and in inner calls.
    pub fn ask_budget(
        &mut self,
        settings: &Settings,
        time: Time,
        waker: &Waker,
        attempts: u32,
        retries: u32,
    ) -> Turn {
        let Some(mut membership) = self.membership.take() else { return Turn::Go };
        let forecast =
            || self.forecast(settings, time.end, attempts, settings.max.saturating_sub(retries));
        let schedule = || self.schedule(time, retries, forecast());
        let turn = membership.ask(time.at(time.elapsed), waker, schedule);
        match turn {
            Turn::Go if self.is_in_line => self.held += time.elapsed - self.due,
            Turn::GiveUp => {
                let retries = self.others.retries.saturating_add(forecast().retries);
                self.others = Spent { retries, were_withheld: true };
            }
            Turn::Go | Turn::AskAt(_) => {}
        }
        self.is_in_line = matches!(turn, Turn::AskAt(_));
        self.membership = Some(membership);
        turn
    }

    fn schedule(&self, time: Time, retries: u32, plain: Forecast) -> Schedule {
        let plain_end = plain.last_retry.saturating_add(self.took);
        let late_end = plain_end.saturating_add(plain_end / LATE_PART).saturating_add(LATE_EXTRA);
        Schedule {
            call_began: time.started,
            last_retry: time.at(plain.last_retry),
            retries: retries.saturating_add(plain.retries),
            overdue: time.at(late_end.min(time.end).saturating_sub(plain.shortest)),
            latest: time.at(time.end.saturating_sub(plain.shortest)),
            deadline: time.at(time.end),
        }
    }

    /// For a call that must be over at `end`, and has `most` retries left.
    pub fn forecast(&self, settings: &Settings, end: Nanos, attempts: u32, most: u32) -> Forecast {
        let (mut waits, asked) = (self.waits, self.asked.again());
        let mut forecast = Forecast {
            last_retry: self.due.saturating_sub(self.held),
            retries: 1,
            // With some to spare, since the last attempt must end before the deadline.
            shortest: self.took + self.took / 2 + 5 * TICK,
        };
        let mut step = 0;
        while forecast.retries < most.min(LOOK_AHEAD) {
            let took = settings.grown(self.took, forecast.retries + 1);
            let failed = forecast.last_retry.saturating_add(took);
            let retry = attempts.saturating_add(forecast.retries);
            let room = room(settings, end, failed, asked);
            let Some(wait) =
                next_wait(&mut waits, settings, retry, asked, room, self.within_left(failed))
            else {
                return forecast;
            };
            step = took + wait;
            forecast.last_retry = failed + wait;
            forecast.retries += 1;
            let mut least = self.shortened(wait);
            if self.within_end != NEVER {
                // A backoff then takes no longer than what is left after it.
                least = least.min(forecast.shortest.max(asked.least().unwrap_or(0)));
            }
            forecast.shortest = forecast.shortest.saturating_add(took + least);
        }
        let rest = step.saturating_mul(most.saturating_sub(LOOK_AHEAD).into());
        forecast.last_retry = forecast.last_retry.saturating_add(rest).min(end);
        forecast.retries = most;
        forecast
    }
}

/// Under `within`, a backoff takes at most half of the time left, so that a short limit still has retries.
fn next_wait(
    waits: &mut Waits,
    settings: &Settings,
    retry: u32,
    asked: Asked,
    room: Nanos,
    within: Option<Nanos>,
) -> Option<Nanos> {
    let Some(left) = within else { return waits.next(settings, retry, asked, room) };
    let wait =
        waits.next(settings, retry, asked, NEVER)?.min(left / 2).max(asked.least().unwrap_or(0));
    (wait < room).then_some(wait)
}

/// The longest wait after `time` that leaves a moment for an attempt before `end`.
fn room(settings: &Settings, end: Nanos, time: Nanos, asked: Asked) -> Nanos {
    if end == NEVER && settings.max != UNLIMITED && asked.least() > Some(LONGEST_WAIT) {
        return 0;
    }
    end.saturating_sub(time).saturating_sub(TICK)
}
