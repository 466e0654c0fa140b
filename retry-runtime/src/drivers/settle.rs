//! Ends an attempt: gathers what is known for the engine, and tells everyone what it decided.

use super::call::{Call, Phase, State};
use super::site::Site;
use crate::ambient::judge::Hearing;
use crate::ambient::seen::InnerFailure;
use crate::ambient::{scope, stack};
use crate::engine::{Ending, Now, Terms};
use crate::telemetry::{self, redact::Text};
use crate::values::event::{Event, Next, Outcome, Stop, Unrepeatable};
use crate::values::failure::{Failure, Verdict};
use crate::values::interrupted::{Interrupted, Limit};
use crate::values::key::IdempotencyKey;
use crate::values::policy::Settings;
use std::time::Duration;

/// Writes a failure's text, which is only done if someone reads it.
pub(super) type Describer<'a> = &'a dyn Fn(&mut Text);

impl Call<'_> {
    /// Ends the call with a value.
    #[inline(never)]
    pub fn succeed(&mut self) {
        let (terms, state) = (self.options.terms(), &mut self.state);
        state.phase = Phase::Over;
        let is_unremarkable = state.is_alone
            && state.permit.ticket.is_none()
            && !state.engine.wants_time_of_success(terms)
            && !telemetry::records_first_success();
        if !is_unremarkable {
            self.tell_of_success();
        }
    }

    #[inline(never)]
    fn tell_of_success(&mut self) {
        let is_keyed = self.options.key().is_some();
        let State { started, is_alone, permit, .. } = self.state;
        if !is_alone {
            stack::with_frames(|frames| {
                for frame in frames.iter_mut() {
                    frame.seen.may_have_written |= is_keyed;
                }
                let Some(enclosing) = frames.last_mut() else { return };
                enclosing.seen.add_success();
                // Under `join!`, a sibling's failure ends the attempt only once this call is over.
                if let Some(failure) =
                    enclosing.seen.notes.as_mut().and_then(|notes| notes.inner_failure.as_mut())
                {
                    failure.is_fresh |= started < failure.at;
                }
            });
        }
        let (terms, origin) = (self.options.terms(), self.state.seen.origin);
        let has_event = permit.number > 1
            || telemetry::records_first_success()
            || (!is_alone && telemetry::is_reporting());
        let now = (has_event || self.state.engine.wants_time_of_success(terms)).then(|| self.now());
        if let Some(state) = self.state.engine.succeed(permit, terms, now, origin) {
            self.log_breaker(state);
        }
        if let Some(now) = now.filter(|_| has_event) {
            self.state.seen.close_writes();
            self.state.seen.may_have_written |= is_keyed;
            self.publish(&self.event(now, Outcome::Success, Next::Stop(Stop::Succeeded)));
        }
    }

    /// Runs a classifier, and `when` if there is one, under this call's rules.
    pub fn judge(&mut self, ask: &dyn Fn() -> (Failure, Option<Verdict>)) -> Failure {
        // If an enclosing attempt is a retry, an earlier call may have sent this key.
        self.state.outcome_is_unknown |=
            self.state.permit.number == 1 && stack::any(|frame| frame.number > 1);
        let conflict_is_transient = self.options.key().is_some() && self.state.outcome_is_unknown;
        let hearing = Hearing::new(self.options.terms().settings.statuses, conflict_is_transient);
        self.run_again(|| hearing.judge(ask))
    }

    /// Runs code that belongs to the attempt which has just ended.
    #[inline]
    pub fn run_again<R>(&mut self, code: impl FnOnce() -> R) -> R {
        let _entered = self.enter();
        code()
    }

    /// Has the engine decide after an attempt that did not succeed.
    ///
    /// `has_later_text` says that the error is kept during a wait, and can be described then.
    pub fn settle(
        &mut self,
        failure: &Failure,
        is_ready: bool,
        describe: Describer<'_>,
        has_later_text: bool,
    ) -> Event {
        let outcome = match failure.verdict {
            Some(Verdict::Permanent) if is_ready => Outcome::Permanent,
            Some(Verdict::Permanent) => Outcome::NotReady,
            _ => Outcome::Transient,
        };
        self.close_writes(failure.is_refused);
        self.state.outcome_is_unknown |=
            !failure.is_refused && !matches!(failure.status, Some(400..500));
        let now = self.now();
        let next = self.decide(now, outcome, failure);

        let must_remember = matches!(next, Next::Wait(_)) && !self.state.was_cut && !has_later_text;
        let is_read = must_remember || self.options.site.has(Site::HOOK) || telemetry::wants_text();
        let event = Event {
            error: (is_read && outcome != Outcome::NotReady).then(|| self.redact(describe)),
            status: failure.status,
            retry_after: failure.retry_after,
            ..self.event(now, outcome, next)
        };
        self.publish(&event);
        if must_remember && event.error.is_some() {
            self.state.seen.notes().last_failure.clone_from(&event.error);
        }
        match next {
            Next::Wait(wait) => self.begin_wait(wait),
            Next::Stop(_) => self.give_up(Some(failure)),
        }
        event
    }

    /// A keyed attempt wrote something, so if no write was seen, one that wasn't may have landed.
    fn close_writes(&mut self, is_refused: bool) {
        let (key, seen) = (self.options.key(), &mut self.state.seen);
        seen.close_writes();
        if let Some(key) = key {
            seen.may_have_written |= !std::mem::take(&mut seen.saw_write) && !is_refused;
            if key.as_str().is_empty() {
                seen.forbid_repeat(Unrepeatable::UnstableKey);
            }
            stack::for_each(|frame| {
                frame.seen.saw_write = true;
                frame.seen.may_have_written |= seen.may_have_written;
            });
        }
    }

    fn decide(&mut self, now: Now, outcome: Outcome, failure: &Failure) -> Next {
        let (skips_waits, forbids_retries) =
            scope::read(|scope| (scope.skips_waits, scope.forbids_retries));
        let (terms, state) = (self.options.terms(), &mut self.state);
        let max = if forbids_retries { 0 } else { terms.settings.max };
        // The budget works by waiting.
        let budget = terms.budget.filter(|_| !skips_waits);
        let terms = Terms { settings: &Settings { max, ..*terms.settings }, budget, ..terms };
        let ending = Ending {
            outcome,
            failure,
            server: state.seen.origin.take(),
            is_unrepeatable: state.seen.unrepeatable.is_some(),
            inner: state.seen.finish(failure),
            seed: scope::seed(),
        };
        let settled = state.engine.settle(state.permit, terms, now, &ending);
        if let Some(state) = settled.breaker {
            self.log_breaker(state);
        }
        settled.next
    }

    fn begin_wait(&mut self, wait: Duration) {
        self.state.phase = Phase::Waiting;
        let is_skipped = scope::read(|scope| scope.skips_waits);
        self.state.must_yield = is_skipped || wait.is_zero();
        // The call is made older instead, so that its deadline still sees the wait.
        if is_skipped && let Some(earlier) = self.state.started.checked_sub(wait) {
            self.state.started = earlier;
            self.state.seen.notes().skipped += wait;
        }
    }

    /// The error for an attempt that has just been cut.
    pub fn cut(&mut self) -> Interrupted {
        self.state.was_cut = true;
        let settings = self.options.terms().settings;
        let is_deadline = settings.deadline == Some(self.state.permit.limit(settings));
        self.interrupted(if is_deadline { Limit::Deadline } else { Limit::Timeout })
    }

    /// Ends a call between attempts.
    pub fn stop(&mut self, stop: Stop) -> Interrupted {
        let interrupted = self.interrupted(match stop {
            _ if self.state.was_cut => Limit::Timeout,
            Stop::Breaker => Limit::Breaker,
            Stop::Budget => Limit::Budget,
            Stop::Unrepeatable => Limit::Key,
            Stop::Signal => Limit::Signal,
            _ => Limit::Deadline,
        });
        if stop == Stop::Unrepeatable {
            self.state.seen.forbid_repeat(Unrepeatable::ChangedKey);
        }
        let error = interrupted.last_failure.clone();
        self.publish(&Event {
            error,
            ..self.event(self.now(), Outcome::NotMade, Next::Stop(stop))
        });
        self.give_up(None);
        interrupted
    }

    fn interrupted(&self, limit: Limit) -> Interrupted {
        let (settings, number) = (self.options.terms().settings, self.state.permit.number);
        let length = match limit {
            Limit::Timeout => settings.timeout.map(|timeout| settings.grown(timeout, number)),
            // Otherwise it was an enclosing call's.
            Limit::Deadline => {
                settings.deadline.filter(|&end| self.state.was_cut || end <= self.now().elapsed)
            }
            _ => None,
        };
        Interrupted {
            function: Some(self.options.name().text),
            length: length.map(Duration::from_nanos),
            last_failure: self
                .state
                .seen
                .notes
                .as_ref()
                .and_then(|notes| notes.last_failure.clone()),
            ..Interrupted::new(limit, self.state.engine.attempts())
        }
    }

    /// Ends the call, and shows the enclosing attempt how, in case that ends it too.
    fn give_up(&mut self, failure: Option<&Failure>) {
        self.state.phase = Phase::Over;
        stack::with_innermost(|enclosing| {
            if let Some(failure) = failure {
                // The enclosing call judges a status by its own `statuses`.
                let verdict =
                    failure.verdict.filter(|_| failure.status.is_none() || failure.is_overruled);
                enclosing.seen.add_failure(Failure { verdict, ..failure.clone() });
            }
            let notes = enclosing.seen.notes();
            self.secrets().for_each(|secret| notes.add_secret(secret));
            notes.add_inner_failure(InnerFailure {
                spent: self.state.engine.spent(),
                at: self.state.clock.now(),
                request: failure.and_then(|failure| Some((failure.url?, failure.status))),
                is_fresh: true,
            });
        });
    }

    /// A failure's text, fit for a log.
    pub fn redact(&self, describe: Describer<'_>) -> String {
        let mut text = Text::default();
        describe(&mut text);
        text.finish(self.secrets())
    }

    fn secrets(&self) -> impl Iterator<Item = &str> {
        let others = self
            .state
            .seen
            .notes
            .iter()
            .flat_map(|notes| notes.secrets.iter().chain(&notes.key_forms));
        self.options
            .key()
            .into_iter()
            .flat_map(IdempotencyKey::secrets)
            .chain(others.map(String::as_str))
    }

    fn publish(&self, event: &Event) {
        telemetry::publish(event, || self.options.name());
    }

    fn event(&self, now: Now, outcome: Outcome, next: Next) -> Event {
        let (terms, State { seen, permit, .. }) = (self.options.terms(), &self.state);
        let writes = self.options.key().is_some() || seen.saw_write || seen.may_have_written;
        let began = if outcome == Outcome::NotMade { now.elapsed } else { permit.began };
        Event {
            function: self.options.name().text,
            attempt: permit.number,
            max_attempts: terms.settings.max.saturating_add(1),
            elapsed: Duration::from_nanos(now.elapsed.saturating_sub(began)),
            total: Duration::from_nanos(now.elapsed),
            outcome,
            error: None,
            status: None,
            retry_after: None,
            next,
            may_have_applied: (writes && matches!(next, Next::Stop(_)))
                .then_some(seen.may_have_written),
            breaker: terms.breaker.map(|breaker| breaker.state_at(now.instant())),
            unrepeatable: seen.unrepeatable.filter(|_| next == Next::Stop(Stop::Unrepeatable)),
        }
    }

    #[cold]
    pub fn abandon(&mut self) {
        let (was_new, was_running) =
            (self.state.phase == Phase::New, self.state.phase == Phase::Running);
        if was_running {
            self.state.permit.abandon(self.options.terms());
            self.close_writes(false);
        }
        self.give_up(None);
        // Nobody gets a result, so only this event can say that a write may have landed.
        if !was_new
            && (self.options.key().is_some()
                || (self.state.seen.saw_write && self.state.seen.may_have_written))
        {
            let outcome = if was_running { Outcome::Transient } else { Outcome::NotMade };
            self.publish(&self.event(self.now(), outcome, Next::Stop(Stop::Dropped)));
        }
    }
}

impl Drop for Call<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.state.phase != Phase::Over {
            self.abandon();
        }
    }
}
