//! Joins the engine to the clock, the thread-local and the observers, for every driver alike.
//!
//! Nothing here is generic, sleeps or decides.

use super::site::Options;
use crate::ambient::judge::Hearing;
use crate::ambient::seen::{InnerFailure, Seen};
use crate::ambient::stack::{self, Entered};
use crate::ambient::{clock, scope};
use crate::engine::{Admission, Ending, Engine, Now, Permit, Terms};
use crate::observe::redact::Text;
use crate::observe::{self, logs};
use crate::values::event::{BreakerState, Event, Next, Outcome, Stop};
use crate::values::failure::{Failure, Verdict};
use crate::values::interrupted::{Interrupted, Limit};
use crate::values::key::IdempotencyKey;
use crate::values::policy::{NEVER, Nanos, Settings, nanos};
use std::task::Waker;
use std::time::{Duration, Instant};

pub(super) struct Call<'a> {
    pub options: Options<'a>,
    started: Instant,
    engine: Engine,
    /// Of the attempt that is running, or else the last one.
    permit: Permit,
    pub phase: Phase,
    pub seen: Seen,
    /// Whether a request with this call's key may have arrived without our hearing back.
    outcome_is_unknown: bool,
    was_cut: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    New,
    Running,
    Waiting,
    /// No further attempt could start, and nobody has been told yet.
    Refused(Stop),
    Over,
}

impl<'a> Call<'a> {
    #[inline]
    pub fn new(options: Options<'a>) -> Self {
        Self {
            options,
            started: clock::now(),
            engine: Engine::default(),
            permit: Permit { number: 0, began: 0, ticket: None },
            phase: Phase::New,
            seen: Seen::default(),
            outcome_is_unknown: false,
            was_cut: false,
        }
    }

    #[inline]
    pub fn admit_first(&mut self) {
        let admission = self.engine.admit_first(admission_terms(&self.options), self.started);
        self.follow(admission);
    }

    /// Starts or refuses the next attempt, or tells when to ask again.
    pub fn admit(&mut self, waker: &Waker) -> Option<Instant> {
        let now = self.now();
        let admission = self.engine.admit(admission_terms(&self.options), now, waker);
        self.follow(admission)
    }

    #[inline]
    fn follow(&mut self, admission: Admission) -> Option<Instant> {
        match admission {
            Admission::WaitUntil(time) => return Some(self.instant(time)),
            Admission::Stop(stop) => self.phase = Phase::Refused(stop),
            Admission::Go(permit) => {
                (self.permit, self.phase, self.was_cut) = (permit, Phase::Running, false);
                if permit.ticket.is_some_and(|ticket| ticket.is_probe) {
                    self.seen.notes().probe_of =
                        self.options.terms().breaker.map(|breaker| breaker.id());
                    self.log_breaker(BreakerState::HalfOpen);
                }
            }
        }
        None
    }

    /// Makes the attempt the innermost one, for a poll of its body or for judging it.
    #[inline]
    pub fn enter(&mut self) -> Entered<'_> {
        Entered::new(self.permit.number, self.started, self.limit(), &mut self.seen)
    }

    /// The body is polled again, so an inner call's failure did not end the attempt at once.
    #[inline]
    pub fn resume(&mut self) -> Entered<'_> {
        if let Some(inner) = self.seen.notes.as_mut().and_then(|notes| notes.inner_failure.as_mut())
        {
            inner.is_fresh = false;
        }
        self.enter()
    }

    /// When the attempt is cut.
    #[inline]
    pub fn cut_at(&self) -> Option<Instant> {
        Some(self.limit()).filter(|&limit| limit != NEVER).map(|limit| self.instant(limit))
    }

    /// Ends the call with a value.
    #[inline(never)]
    pub fn succeed(&mut self) {
        self.phase = Phase::Over;
        // Under `join!`, a sibling's failure ends the enclosing attempt only once this call is over.
        stack::with_innermost(|enclosing| {
            enclosing.seen.add_success();
            if let Some(failure) =
                enclosing.seen.notes.as_mut().and_then(|notes| notes.inner_failure.as_mut())
            {
                failure.is_fresh |= self.started < failure.at;
            }
        });
        let (terms, origin) = (self.options.terms(), self.seen.origin);
        let has_event = self.permit.number > 1 || observe::wants_first_success();
        let now =
            (has_event || self.engine.wants_time_of_success(terms, origin)).then(|| self.now());
        if let Some(state) = self.engine.succeed(self.permit, terms, now, origin) {
            self.log_breaker(state);
        }
        if let Some(now) = now.filter(|_| has_event) {
            self.seen.may_have_written = true;
            observe::publish(&self.event(now, Outcome::Success, Next::Stop(Stop::Succeeded)));
        }
    }

    /// Runs a classifier, and `when` if there is one, under this call's rules.
    pub fn judge(&mut self, ask: &dyn Fn() -> (Failure, Option<Verdict>)) -> Failure {
        // If an enclosing attempt is a retry, an earlier call may have sent this key.
        self.outcome_is_unknown |= self.permit.number == 1 && stack::any(|frame| frame.number > 1);
        let conflict_is_transient = self.options.is_keyed() && self.outcome_is_unknown;
        let hearing = Hearing::new(self.options.terms().settings.statuses, conflict_is_transient);
        let _entered = self.enter();
        hearing.judge(ask)
    }

    /// Has the engine decide after an attempt that did not succeed, and tells everyone concerned.
    ///
    /// `keeps_error` says that the error is kept during a wait, so that its text can be made later.
    pub fn settle(
        &mut self,
        failure: &Failure,
        is_ready: bool,
        key: Option<&IdempotencyKey>,
        describe: &dyn Fn(&mut Text),
        keeps_error: bool,
    ) -> Next {
        let outcome = match failure.verdict {
            Some(Verdict::Permanent) if is_ready => Outcome::Permanent,
            Some(Verdict::Permanent) => Outcome::NotReady,
            _ => Outcome::Transient,
        };
        self.outcome_is_unknown |= !failure.is_refused;
        self.seen.may_have_written |= self.outcome_is_unknown;
        if self.seen.may_have_written {
            stack::for_each(|frame| frame.seen.may_have_written = true);
        }
        let now = self.now();
        let next = self.decide(now, outcome, failure, key);

        // Only now is the key at hand, to be masked.
        let must_remember =
            matches!(next, Next::Wait(_)) && !self.was_cut && (!keeps_error || key.is_some());
        let has_text = outcome != Outcome::NotReady && (must_remember || observe::wants_text());
        let event = Event {
            error: has_text.then(|| self.redact(key, describe)),
            status: failure.status,
            retry_after: failure.retry_after,
            ..self.event(now, outcome, next)
        };
        observe::publish(&event);
        if must_remember && event.error.is_some() {
            self.seen.notes().last_failure = event.error;
        }
        match next {
            Next::Wait(wait) => self.begin_wait(wait),
            Next::Stop(_) => self.give_up(key, Some(failure)),
        }
        next
    }

    fn decide(
        &mut self,
        now: Now,
        outcome: Outcome,
        failure: &Failure,
        key: Option<&IdempotencyKey>,
    ) -> Next {
        let (skips_waits, forbids_retries) =
            scope::read(|scope| (scope.skips_waits, scope.forbids_retries));
        let terms = self.options.terms();
        let max = if forbids_retries { 0 } else { terms.settings.max };
        // The budget works by waiting.
        let budget = terms.budget.filter(|_| !skips_waits);
        let terms = Terms { settings: &Settings { max, ..*terms.settings }, budget, ..terms };
        let ending = Ending {
            outcome,
            failure,
            server: self.seen.origin.take(),
            is_unrepeatable: self.seen.is_unrepeatable
                || key.is_some_and(|key| key.as_str().is_empty()),
            inner: self.seen.finish(failure),
            seed: scope::seed(),
        };
        let settled = self.engine.settle(self.permit, terms, now, &ending);
        if let Some(state) = settled.breaker {
            self.log_breaker(state);
        }
        settled.next
    }

    fn begin_wait(&mut self, wait: Duration) {
        self.phase = Phase::Waiting;
        // The call is made older instead, so that its deadline still sees the wait.
        if scope::read(|scope| scope.skips_waits)
            && let Some(earlier) = self.started.checked_sub(wait)
        {
            self.started = earlier;
            self.seen.notes().skipped += wait;
        }
    }

    /// Goes on after an attempt that was cut or refused. Gives the error if the call is over.
    pub fn settle_without_result(&mut self, key: Option<&IdempotencyKey>) -> Option<Interrupted> {
        let limit = if let Phase::Refused(stop) = self.phase {
            let error = self.seen.notes.as_ref().and_then(|notes| notes.last_failure.clone());
            observe::publish(&Event {
                error,
                ..self.event(self.now(), Outcome::NotMade, Next::Stop(stop))
            });
            self.give_up(key, None);
            match stop {
                _ if self.was_cut => Limit::Timeout,
                Stop::Breaker => Limit::Breaker,
                Stop::Budget => Limit::Budget,
                _ => Limit::Deadline,
            }
        } else {
            self.was_cut = true;
            let is_deadline = self.options.terms().settings.deadline == Some(self.limit());
            let limit = if is_deadline { Limit::Deadline } else { Limit::Timeout };
            let describe = |text: &mut Text| text.push(&limit.describe());
            if let Next::Wait(_) =
                self.settle(&Failure::caused(true, true), true, key, &describe, false)
            {
                return None;
            }
            limit
        };
        let last_failure = self.seen.notes.as_mut().and_then(|notes| notes.last_failure.take());
        Some(Interrupted { limit, attempts: self.engine.attempts(), last_failure })
    }

    /// Ends the call, and shows the enclosing attempt how, in case that ends it too.
    fn give_up(&mut self, key: Option<&IdempotencyKey>, failure: Option<&Failure>) {
        self.phase = Phase::Over;
        stack::with_innermost(|enclosing| {
            if let Some(failure) = failure {
                // Only the facts are passed on, since the enclosing call has its own `statuses`.
                let verdict =
                    failure.verdict.filter(|_| failure.status.is_none() || failure.is_overruled);
                enclosing.seen.add_failure(Failure { verdict, ..failure.clone() });
            }
            let notes = enclosing.seen.notes();
            self.secrets(key).for_each(|secret| notes.add_secret(secret));
            notes.add_inner_failure(InnerFailure {
                spent: self.engine.spent(),
                at: clock::now(),
                request: failure.and_then(|failure| Some((failure.url?, failure.status))),
                is_fresh: true,
            });
        });
    }

    /// A failure's text, fit for a log.
    pub fn redact(&self, key: Option<&IdempotencyKey>, describe: &dyn Fn(&mut Text)) -> String {
        let mut text = Text::default();
        describe(&mut text);
        text.finish(self.secrets(key))
    }

    fn secrets<'s>(&'s self, key: Option<&'s IdempotencyKey>) -> impl Iterator<Item = &'s str> {
        let inner = self.seen.notes.iter().flat_map(|notes| &notes.secrets).map(String::as_str);
        key.into_iter().flat_map(IdempotencyKey::secrets).chain(inner)
    }

    fn event(&self, now: Now, outcome: Outcome, next: Next) -> Event {
        let terms = self.options.terms();
        let is_last_of_write = self.options.is_keyed() && matches!(next, Next::Stop(_));
        let began = if outcome == Outcome::NotMade { now.elapsed } else { self.permit.began };
        Event {
            function: self.options.name(),
            attempt: self.permit.number,
            max_attempts: terms.settings.max.saturating_add(1),
            elapsed: Duration::from_nanos(now.elapsed.saturating_sub(began)),
            total: Duration::from_nanos(now.elapsed),
            outcome,
            error: None,
            status: None,
            retry_after: None,
            next,
            may_have_applied: is_last_of_write.then_some(self.seen.may_have_written),
            breaker: terms.breaker.map(|breaker| breaker.state_at(now.instant())),
        }
    }

    #[cold]
    fn log_breaker(&self, state: BreakerState) {
        if let Some(breaker) = self.options.terms().breaker {
            logs::breaker(self.options.name(), state, breaker.open_for);
        }
    }

    #[cold]
    fn now(&self) -> Now {
        let elapsed = clock::now() - self.started;
        // Skipped waits count against an enclosing limit too, though that call has not aged.
        let skipped = self.seen.notes.as_ref().map_or(Duration::ZERO, |notes| notes.skipped);
        let enclosing_limit =
            stack::time_left().map_or(NEVER, |left| nanos(elapsed.saturating_sub(skipped) + left));
        Now { started: self.started, elapsed: nanos(elapsed), enclosing_limit, clock: clock::id() }
    }

    #[inline]
    fn limit(&self) -> Nanos {
        self.permit.limit(self.options.terms().settings)
    }

    #[inline]
    fn instant(&self, time: Nanos) -> Instant {
        self.started + Duration::from_nanos(time)
    }

    #[cold]
    fn abandon(&mut self) {
        let (was_new, was_running) = (self.phase == Phase::New, self.phase == Phase::Running);
        if was_running {
            self.permit.abandon(self.options.terms());
        }
        self.give_up(None, None);
        // Nobody gets a result, so only this event can say that the write may have landed.
        if self.options.is_keyed() && !was_new {
            self.seen.may_have_written |= was_running;
            let outcome = if was_running { Outcome::Transient } else { Outcome::NotMade };
            observe::publish(&self.event(self.now(), outcome, Next::Stop(Stop::Dropped)));
        }
    }
}

/// A probe's own inner calls must pass its breaker, or one that they share could never close.
#[inline]
fn admission_terms<'o>(options: &'o Options<'_>) -> Terms<'o> {
    let terms = options.terms();
    let is_probed = |id| {
        stack::any(|frame| {
            frame.seen.notes.as_ref().is_some_and(|notes| notes.probe_of == Some(id))
        })
    };
    Terms {
        breaker: terms.breaker.filter(|breaker| breaker.is_closed() || !is_probed(breaker.id())),
        ..terms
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
