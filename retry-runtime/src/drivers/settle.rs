//! Ends an attempt: gathers what is known for the engine, and tells everyone what it decided.

use super::call::{Call, Phase};
use super::events::Describer;
use super::options::Site;
use crate::context::classify::ClassifyContext;
use crate::context::{self, scope, writes};
use crate::engine::AttemptResult;
use crate::telemetry::{self, redact::Text};
use crate::values::event::{Event, Next, Outcome, Stop, Unrepeatable};
use crate::values::failure::{Failure, Verdict};
use crate::values::interrupted::{Interrupted, Limit};
use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

impl Call<'_> {
    /// Ends the call with a value, unless a test wants that lost.
    #[inline(never)]
    pub(super) fn succeed(&mut self) -> bool {
        // Most successes concern nobody else.
        let is_unremarkable = context::is_empty()
            && self.options.key().is_none()
            && self.log.ticket().is_none()
            && !self.engine.wants_time_of_success(self.options.config())
            && !telemetry::records_first_success();
        if !is_unremarkable {
            if self.must_lose_reply() {
                return false;
            }
            self.tell_of_success();
        }
        self.phase = Phase::Over;
        true
    }

    fn must_lose_reply(&self) -> bool {
        scope::read(|scope| scope.loses_replies)
            && !self.has_lost_reply
            && self.engine.may_retry(self.options.config(), &self.situation(), &self.ledger)
    }

    #[inline(never)]
    pub(super) fn tell_of_success(&mut self) {
        self.warn_of_missing_key();
        context::with_innermost(|enclosing| enclosing.log.note_success());
        let config = self.options.config();
        let is_wanted = || telemetry::records_first_success() || telemetry::is_reporting();
        let has_event =
            self.log.number() > 1 || (!self.options.site().has(Site::QUIET) && is_wanted());
        let situation =
            (has_event || self.engine.wants_time_of_success(config)).then(|| self.situation());
        let breaker = self.engine.succeed(config, situation.as_ref(), &self.log);
        self.log_breaker(breaker);
        if let (true, Some(situation)) = (has_event, situation) {
            self.ledger.end_with_success();
            let next = Next::Stop(Stop::Succeeded);
            self.publish(&self.event(Some(&self.log), situation.now, Outcome::Success, next));
        }
    }

    /// Runs a classifier, and `when` if there is one, under this call's rules.
    pub(super) fn judge(&mut self, ask: &dyn Fn() -> (Failure, Option<Verdict>)) -> Failure {
        // If an enclosing attempt is a retry, an earlier call may have sent this key.
        let is_enclosed_in_retry = context::any(|frame| frame.log.number() > 1);
        let statuses = self.options.settings().statuses;
        let rules =
            ClassifyContext::new(statuses, self.ledger.expects_conflict(is_enclosed_in_retry));
        let when = self.options.owned().and_then(|owned| owned.when.clone());
        let ask = || {
            let (failure, verdict) = ask();
            let verdict = verdict.or_else(|| when.as_ref()?(&failure));
            (failure, verdict)
        };
        let mut failure = self.in_attempt(|| rules.judge(&ask));
        // If the server was given the attempt's own limit, no limit around it is to blame.
        if failure.is_out_of_time {
            let own = Duration::from_nanos(self.limit().saturating_sub(self.elapsed()));
            failure.is_out_of_time = context::bound().is_some_and(|bound| bound.left <= own);
        }
        failure
    }

    /// Has the engine decide after an attempt that did not succeed.
    ///
    /// `has_later_text` says that the error is kept during a wait, and can be described then.
    pub(super) fn settle(
        &mut self,
        failure: &Failure,
        is_ready: bool,
        describe: Describer<'_>,
        has_later_text: bool,
    ) -> Event {
        let log = mem::take(&mut self.log);
        self.warn_of_missing_key();
        if let Some(write) = self.ledger.end_with_failure(failure) {
            writes::refuse(write);
        }
        let situation = self.situation();
        let seed = scope::seed(situation.now);
        let result = AttemptResult { log: &log, ledger: &self.ledger, failure, is_ready, seed };
        let started = self.engine.started();
        let decision = self.engine.settle(self.options.config(), &situation, result);
        self.log_breaker(decision.breaker);
        if let Some(hedger) =
            self.options.hedger().filter(|_| decision.outcome == Outcome::Transient)
        {
            hedger.failed(failure.is_throttled);
        }

        // A wait that is skipped has made the call older, but only after this event.
        let now =
            situation.now.checked_sub(started - self.engine.started()).unwrap_or(situation.now);
        let mut event = self.event(Some(&log), now, decision.outcome, decision.next);
        event.status = failure.status;
        event.retry_after = failure.retry_after;
        let must_remember = event.wait().is_some() && !self.was_cut && !has_later_text;
        let is_read = must_remember || self.options.has_hook() || telemetry::wants_text();
        if is_read && decision.outcome != Outcome::NotReady {
            event.error = Some(self.redact(describe));
        }
        if let (true, Some(text)) = (must_remember, &event.error) {
            self.engine.remember_failure(text.clone());
        }
        self.publish(&event);
        match decision.next {
            Next::Wait(wait) => {
                self.phase = Phase::Waiting;
                self.must_yield = situation.skips_waits || wait.is_zero();
                self.call_layers_hook(&event);
            }
            Next::Stop(stop) => {
                self.tell_handler(stop, Some(failure));
                self.give_up(Some(failure));
            }
        }
        event
    }

    /// The error for an attempt that has just been cut.
    pub(super) fn cut(&mut self) -> Interrupted {
        self.was_cut = true;
        let is_deadline = self.options.settings().deadline == Some(self.limit())
            || self.end_of_within() <= self.elapsed();
        self.interrupted(if is_deadline { Limit::Deadline } else { Limit::Timeout })
    }

    /// Ends a call between attempts.
    pub(super) fn stop(&mut self, stop: Stop) -> (Interrupted, Event) {
        let interrupted = self.interrupted(match stop {
            _ if self.was_cut => Limit::Timeout,
            Stop::Breaker => Limit::Breaker,
            Stop::Budget => Limit::Budget,
            Stop::Unrepeatable => Limit::Key,
            Stop::Signal => Limit::Signal,
            Stop::Disabled => Limit::Disabled,
            _ => Limit::Deadline,
        });
        if stop == Stop::Unrepeatable {
            self.ledger.forbid_repeat(Unrepeatable::ChangedKey);
        }
        let mut event = self.event(None, self.clock.now(), Outcome::NotMade, Next::Stop(stop));
        event.error.clone_from(&interrupted.last_failure);
        self.publish(&event);
        self.tell_handler(stop, None);
        self.give_up(None);
        (interrupted, event)
    }

    /// Ends a call that is dropped.
    #[cold]
    pub(super) fn abandon(&mut self) {
        let phase = self.phase;
        // An enclosing attempt is being cut, and only this call knows which server has hung.
        if phase == Phase::Running
            && context::bound().is_some_and(|bound| bound.left.is_zero())
            && !std::thread::panicking()
        {
            self.was_cut = true;
            let describe = |text: &mut Text| text.push(&"an enclosing limit cut the attempt");
            self.settle(&Failure::caused(true, true), true, &describe, false);
            return;
        }
        self.warn_of_missing_key();
        self.give_up(None);
        // Nobody gets a result, so only this event can say that a write may have landed.
        let is_news = self.options.key().is_some()
            || (self.ledger.is_writing() && self.ledger.may_have_applied() == Some(true));
        if phase != Phase::New && is_news {
            let log = (phase == Phase::Running).then_some(&self.log);
            let outcome = if log.is_some() { Outcome::Transient } else { Outcome::NotMade };
            self.publish(&self.event(log, self.clock.now(), outcome, Next::Stop(Stop::Dropped)));
        }
    }

    /// Ends the call, and shows the enclosing attempt how, in case that ends it too.
    fn give_up(&mut self, failure: Option<&Failure>) {
        self.phase = Phase::Over;
        self.engine.leave_budget();
        if let Some(write) = self.ledger.refused_call() {
            writes::refuse(write);
        }
        context::for_each(|enclosing| {
            self.secrets().for_each(|secret| enclosing.ledger.add_secret(secret));
        });
        context::with_innermost(|enclosing| {
            enclosing.log.note_inner_call(self.engine.spent());
            if let Some(mut failure) = failure.cloned() {
                // The enclosing call judges a status by its own `statuses`.
                if failure.status.is_some() && !failure.is_overruled {
                    failure.verdict = None;
                }
                enclosing.log.note_failure(failure);
            }
        });
    }

    /// Shows a server's handler what its caller should know of a call that has failed.
    fn tell_handler(&self, stop: Stop, failure: Option<&Failure>) {
        let Some(handler) = scope::read(|scope| scope.handler.clone()) else { return };
        let has_given_up = match stop {
            Stop::Permanent => failure.is_some_and(|failure| failure.is_overruled),
            Stop::Attempts | Stop::Deadline | Stop::RetryAfter => self.engine.spent().retries > 0,
            stop => matches!(stop, Stop::Budget | Stop::Breaker),
        };
        let situation = self.situation();
        let cause = match failure {
            Some(failure) => situation.bound_that_caused(failure),
            None => situation.bound.filter(|_| stop == Stop::Deadline),
        };
        handler.has_given_up.fetch_or(has_given_up, Relaxed);
        handler.is_out_of_time.fetch_or(cause.is_some_and(|bound| bound.is_callers), Relaxed);
    }
}
