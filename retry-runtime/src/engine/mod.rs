//! One call as plain data. It alone decides whether to go, wait or stop.
//!
//! It is told the time and what surrounds the call, and neither sleeps nor logs. A driver asks it to
//! [admit](Engine::admit) an attempt, makes the attempt, and has it [settled](Engine::settle).

pub(crate) mod attempt_log;
mod backoff;
mod feedback;
mod history;
pub(crate) mod ledger;
#[cfg(test)]
mod tests;

use crate::guards::budget::Turn;
use crate::guards::{Breaker, Budget};
use crate::values::event::{BreakerState, Next, Outcome, Stop};
use crate::values::failure::{Failure, Verdict};
use crate::values::origin::Origin;
use crate::values::policy::{NEVER, Nanos, Settings, nanos};
use crate::values::time::Instant;
use attempt_log::AttemptLog;
use feedback::tell_breaker;
use history::History;
use ledger::Ledger;
use std::task::Waker;
use std::time::Duration;

/// What a call runs under.
#[derive(Clone, Copy)]
pub(crate) struct Config<'a> {
    pub settings: &'a Settings,
    pub budget: Option<&'a Budget>,
    pub breaker: Option<&'a Breaker>,
}

/// What bears on whether an attempt may be refused.
#[derive(Clone, Copy, Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts")]
pub(crate) struct Entrance {
    /// Whether the call has a result to return, or can make an error.
    pub can_stop: bool,
    /// Whether an enclosing attempt is the probe of the call's breaker.
    pub is_in_probe: bool,
    /// Whether an enclosing retry has given the call a new key in place of an earlier one.
    pub has_new_key: bool,
    /// Whether the time of a `within` is up already.
    pub is_late: bool,
}

/// The present, and what surrounds the call in it.
#[derive(Clone, Copy)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts")]
pub(crate) struct Situation {
    pub now: Instant,
    /// Tells clocks apart, since each paused runtime has its own.
    pub clock: u64,
    /// The first limit to end, of those of enclosing attempts and of `within`.
    pub bound: Option<Bound>,
    /// What `within` leaves.
    pub within: Option<Duration>,
    /// Whether the process has its retries turned off.
    pub is_disabled: bool,
    /// Whether `stop_on` is ready.
    pub is_stopped: bool,
    pub are_retries_off: bool,
    pub skips_waits: bool,
}

/// A time limit from around a call.
#[derive(Clone, Copy)]
pub(crate) struct Bound {
    pub left: Duration,
    pub length: Duration,
    /// Whether it came from the header of a caller.
    pub is_callers: bool,
}

impl Situation {
    /// The limit around the call, if `failure` is only its running out. A server that was told the
    /// time left may have stopped a moment earlier.
    pub fn bound_that_caused(&self, failure: &Failure) -> Option<Bound> {
        const MOMENT: Duration = Duration::from_millis(1);
        self.bound
            .filter(|bound| failure.is_out_of_time || (failure.is_timeout && bound.left <= MOMENT))
    }
}

pub(crate) enum Admission {
    Go(AttemptLog),
    /// Ask again at this time, or when woken.
    WaitUntil(Instant),
    Stop(Stop),
}

/// An attempt that did not succeed.
#[derive(Clone, Copy)]
pub(crate) struct AttemptResult<'a> {
    pub log: &'a AttemptLog,
    pub ledger: &'a Ledger,
    pub failure: &'a Failure,
    /// False for a value that fails `until`.
    pub is_ready: bool,
    /// For the jitter. Only a call's first is used.
    pub seed: u64,
}

pub(crate) struct Decision {
    pub outcome: Outcome,
    pub next: Next,
    /// The breaker's new state, if this attempt changed it.
    pub breaker: Option<BreakerState>,
}

/// The retries that a call has used up, which count against an enclosing call's too.
#[derive(Clone, Copy, Default)]
pub(crate) struct Spent {
    pub retries: u32,
    /// Whether the budget spared the server some of them.
    pub were_withheld: bool,
}

pub(crate) struct Engine {
    /// Every `Nanos` counts from here.
    started: Instant,
    attempts: u32,
    /// Boxed, so that a call which succeeds stays small.
    history: Option<Box<History>>,
}

/// The present, as the engine counts it.
#[derive(Clone, Copy)]
struct Time {
    started: Instant,
    elapsed: Nanos,
    /// When the call must be over.
    end: Nanos,
    /// When `within` ends.
    within_end: Nanos,
}

impl Time {
    fn at(self, time: Nanos) -> Instant {
        self.started + Duration::from_nanos(time)
    }
}

impl Config<'_> {
    fn breaker_is_open(&self, now: Instant) -> bool {
        self.breaker.is_some_and(|breaker| breaker.state_at(now) == BreakerState::Open)
    }
}

impl Engine {
    #[inline]
    pub fn new(started: Instant) -> Self {
        Self { started, attempts: 0, history: None }
    }

    #[inline]
    pub fn started(&self) -> Instant {
        self.started
    }

    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    pub fn spent(&self) -> Spent {
        let others = self.history.as_ref().map(|history| history.others).unwrap_or_default();
        Spent { retries: self.attempts.saturating_sub(1).saturating_add(others.retries), ..others }
    }

    /// The text of the last failure that an attempt reported by itself.
    pub fn last_failure(&self) -> Option<&str> {
        self.history.as_ref()?.last_failure.as_deref()
    }

    /// Keeps a failure's text, for a call that goes on.
    pub fn remember_failure(&mut self, text: String) {
        if let Some(history) = &mut self.history {
            history.last_failure = Some(text);
        }
    }

    /// Admits the first attempt, which the budget never holds.
    #[inline]
    pub fn admit_first(
        &mut self,
        config: Config<'_>,
        entrance: Entrance,
        log: &mut AttemptLog,
    ) -> Result<(), Stop> {
        if entrance.has_new_key && entrance.can_stop {
            return Err(Stop::Unrepeatable);
        }
        if entrance.is_late && entrance.can_stop {
            return Err(Stop::Deadline);
        }
        self.pass_breaker(config, entrance, log)
    }

    /// Admits a retry, once its wait is over and the breaker and the budget allow it.
    pub fn admit(
        &mut self,
        config: Config<'_>,
        situation: &Situation,
        entrance: Entrance,
        waker: &Waker,
    ) -> Admission {
        let time = self.time(config, situation);
        let due = self.history.as_ref().map_or(0, |history| history.due);
        let stop = if situation.is_stopped {
            Stop::Signal
        } else if situation.is_disabled
            && self.history.as_ref().is_some_and(|history| history.has_failed)
        {
            Stop::Disabled
        } else if time.elapsed < due {
            return Admission::WaitUntil(time.at(due));
        } else if time.elapsed >= time.end {
            Stop::Deadline
        } else if config.breaker_is_open(situation.now) {
            Stop::Breaker
        } else {
            match self.ask_budget(config.settings, time, waker) {
                Turn::Go => return self.begin(config, entrance, time.elapsed),
                Turn::AskAt(time) => return Admission::WaitUntil(time),
                Turn::GiveUp => Stop::Budget,
            }
        };
        if entrance.can_stop {
            Admission::Stop(stop)
        } else {
            self.begin(config, entrance, time.elapsed)
        }
    }

    /// Begins an attempt at `began`, unless the breaker refuses it.
    pub fn begin(&mut self, config: Config<'_>, entrance: Entrance, began: Nanos) -> Admission {
        let mut log = AttemptLog::new(self.attempts.saturating_add(1), began);
        match self.pass_breaker(config, entrance, &mut log) {
            Ok(()) => Admission::Go(log),
            Err(stop) => Admission::Stop(stop),
        }
    }

    #[inline]
    fn pass_breaker(
        &mut self,
        config: Config<'_>,
        entrance: Entrance,
        log: &mut AttemptLog,
    ) -> Result<(), Stop> {
        // A probe's own inner calls must pass its breaker, or one that they share could never close.
        if let Some(breaker) = config.breaker.filter(|_| !entrance.is_in_probe) {
            let began = self.started + Duration::from_nanos(log.began());
            if !log.pass_breaker(breaker, began) && entrance.can_stop {
                return Err(Stop::Breaker);
            }
        }
        self.attempts = log.number();
        Ok(())
    }

    /// Starts the call anew at `now`, since its attempt has made progress. Gives the breaker's new
    /// state, if it has one.
    pub fn restart(
        &mut self,
        config: Config<'_>,
        log: &mut AttemptLog,
        now: Instant,
    ) -> Option<BreakerState> {
        *self = Self { attempts: 1, ..Self::new(now) };
        let (breaker, ticket) = config.breaker.zip(log.ticket())?;
        let state = breaker.answered(ticket);
        log.release_breaker();
        log.pass_breaker(breaker, now);
        state
    }

    /// Gives up the call's place at the budget, since nobody waits for its retry.
    pub fn leave_budget(&mut self) {
        if let Some(history) = &mut self.history {
            history.membership = None;
        }
    }

    /// Whether a success concerns the budget, which saves the others a look at the clock.
    #[inline]
    pub fn wants_time_of_success(&self, config: Config<'_>) -> bool {
        self.history.is_some() || config.budget.is_some_and(Budget::is_listening)
    }

    /// Ends the call with a value. Gives the breaker's new state, if it has one.
    pub fn succeed(
        &mut self,
        config: Config<'_>,
        situation: Option<&Situation>,
        log: &AttemptLog,
    ) -> Option<BreakerState> {
        if let Some(situation) = situation {
            self.tell_budget_of_answer(config, situation, log, log.server());
        }
        config.breaker?.answered(log.ticket()?)
    }

    /// Decides after an attempt that did not succeed, and tells the guards.
    pub fn settle(
        &mut self,
        config: Config<'_>,
        situation: &Situation,
        result: AttemptResult<'_>,
    ) -> Decision {
        let AttemptResult { log, failure, .. } = result;
        let outcome = match failure.verdict {
            Some(Verdict::Permanent) if result.is_ready => Outcome::Permanent,
            Some(Verdict::Permanent) => Outcome::NotReady,
            _ => Outcome::Transient,
        };
        // A caller could set any limit, and an attempt that got only the end of one shows nothing.
        let took = situation.now - (self.started + Duration::from_nanos(log.began()));
        let counts = situation
            .bound_that_caused(failure)
            .is_none_or(|bound| !bound.is_callers && took >= bound.length / 2);
        let breaker =
            counts.then(|| tell_breaker(config, situation.now, result, outcome)).flatten();
        let next = self.decide(config, situation, result, outcome);
        let server = failure.origin().map(Origin::of).or(log.server());
        if !counts {
            self.leave_budget();
        } else if outcome == Outcome::Transient {
            self.tell_budget_of_failure(config, situation, result, server, next);
        } else {
            self.tell_budget_of_answer(config, situation, log, server);
        }
        if let (true, Next::Wait(wait)) = (situation.skips_waits, next) {
            self.skip(wait);
        }
        Decision { outcome, next, breaker }
    }

    fn decide(
        &mut self,
        config: Config<'_>,
        situation: &Situation,
        result: AttemptResult<'_>,
        outcome: Outcome,
    ) -> Next {
        let inner = result.log.inner();
        if inner.retries > 0 {
            let others = &mut self.history(result.seed).others;
            *others = Spent { retries: others.retries.saturating_add(inner.retries), ..inner };
        }
        let (time, has_retries) =
            (self.time(config, situation), self.has_retries(config, situation));
        Next::Stop(match outcome {
            Outcome::Permanent if result.failure.is_unknown => Stop::Unclassified,
            Outcome::Permanent => Stop::Permanent,
            _ if time.elapsed >= time.end => Stop::Deadline,
            _ if result.ledger.unrepeatable().is_some() => Stop::Unrepeatable,
            _ if situation.is_stopped => Stop::Signal,
            Outcome::Transient if situation.is_disabled => Stop::Disabled,
            _ if !has_retries && self.spent().were_withheld => Stop::Budget,
            _ if !has_retries => Stop::Attempts,
            _ if config.breaker_is_open(situation.now) => Stop::Breaker,
            _ => {
                return self.history(result.seed).plan_retry(
                    config.settings,
                    time,
                    result,
                    outcome,
                );
            }
        })
    }

    /// Whether a transient failure would be retried now, time and the guards permitting.
    pub fn may_retry(&self, config: Config<'_>, situation: &Situation, ledger: &Ledger) -> bool {
        self.has_retries(config, situation) && ledger.unrepeatable().is_none()
    }

    fn has_retries(&self, config: Config<'_>, situation: &Situation) -> bool {
        self.spent().retries < config.settings.max && !situation.are_retries_off
    }

    /// Makes the call older in place of a wait, so that its deadline still sees the wait.
    fn skip(&mut self, wait: Duration) {
        if let (Some(earlier), Some(history)) = (self.started.checked_sub(wait), &mut self.history)
        {
            self.started = earlier;
            history.skipped += nanos(wait);
        }
    }

    fn time(&self, config: Config<'_>, situation: &Situation) -> Time {
        let elapsed = nanos(situation.now - self.started);
        // Skipped waits count against an enclosing limit too, though that call has not aged.
        let skipped = self.history.as_ref().map_or(0, |history| history.skipped);
        let after = |left: Option<Duration>| {
            left.map_or(NEVER, |left| elapsed.saturating_sub(skipped).saturating_add(nanos(left)))
        };
        let end = after(situation.bound.map(|bound| bound.left))
            .min(config.settings.deadline.unwrap_or(NEVER));
        Time { started: self.started, elapsed, end, within_end: after(situation.within) }
    }

    fn history(&mut self, seed: u64) -> &mut History {
        self.history.get_or_insert_with(|| Box::new(History::new(seed)))
    }

    fn ask_budget(&mut self, settings: &Settings, time: Time, waker: &Waker) -> Turn {
        let retries = self.spent().retries;
        match &mut self.history {
            Some(history) => history.ask_budget(settings, time, waker, self.attempts, retries),
            None => Turn::Go,
        }
    }
}
