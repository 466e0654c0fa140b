//! The one place that decides whether to retry or to stop.

use super::failure::Failure;
use super::start::LONGEST_WAIT;
use super::{After, Call, Phase};
use crate::classify::evidence;
use crate::context::{self, Relevance};
use crate::policy::{NEVER, Nanos, SECOND, nanos};
use crate::redact::Text;
use crate::report::{self, Event, Next, Outcome, Stop};
use crate::{IdempotencyKey, Interrupted, Jitter, Limit, Verdict, scope};
use std::time::Duration;

/// tokio's timers fire up to this much late.
const TICK: Nanos = SECOND / 1000;

pub(super) enum Decision {
    Stop,
    /// Retry, with the error kept if it can be.
    Retry {
        may_keep: bool,
    },
}

impl Call<'_> {
    /// Decides after an attempt that failed or is not ready, and tells everyone concerned.
    ///
    /// `will_keep` says that the error is to be kept, so that its text can be made later.
    pub(super) fn decide(
        &mut self,
        failure: &Failure,
        key: Option<&IdempotencyKey>,
        describe: &dyn Fn(&mut Text),
        will_keep: bool,
    ) -> Decision {
        let (now, was_cut) = (self.now(), self.phase == Phase::Cut);
        let is_transient = failure.outcome == Outcome::Transient;
        self.outcome_is_unknown |= !failure.evidence.is_refusal;
        self.frame.effects.may_have_written |= self.outcome_is_unknown;
        if let Some(inner) = failure.inner {
            let notes = self.frame.notes();
            notes.inner_retries = notes.inner_retries.saturating_add(inner.retries);
        }
        self.tell_breaker(!is_transient);

        let next = self.next(failure, key, now);
        let is_retry = matches!(next, Next::Wait(_));
        if is_transient {
            self.tell_budget_of_failure(failure, now, is_retry);
        } else {
            self.tell_budget_of_answer(now);
        }

        let may_keep = will_keep && !failure.evidence.holds_connection;
        // Only now is the key at hand, to be masked.
        let must_remember = is_retry && !was_cut && (!may_keep || key.is_some());
        let has_text = failure.outcome != Outcome::NotReady;
        let error = (has_text && (must_remember || report::wants_text()))
            .then(|| self.redact(key, describe));
        let status = failure.reply.map(|reply| reply.status).or(failure.evidence.status);
        let event = Event {
            error,
            status,
            retry_after: failure.retry_after,
            ..self.event(now, failure.outcome, next)
        };
        report::publish(&event);
        if must_remember && event.error.is_some() {
            self.frame.notes().last_failure = event.error;
        }

        match next {
            Next::Wait(wait) => {
                self.wait(now, wait);
                self.phase = Phase::Waiting(match failure.outcome {
                    _ if was_cut => After::Timeout,
                    Outcome::NotReady => After::NotReady,
                    _ => After::Failure,
                });
                Decision::Retry { may_keep }
            }
            Next::Stop(stop) => {
                self.give_up(stop, key, Some(failure));
                Decision::Stop
            }
        }
    }

    fn next(&mut self, failure: &Failure, key: Option<&IdempotencyKey>, now: Nanos) -> Next {
        let has_empty_key = key.is_some_and(|key| key.as_str().is_empty());
        let max = if scope::read(|scope| scope.forbids_retries) { 0 } else { self.settings().max };
        Next::Stop(match failure.outcome {
            Outcome::Permanent if failure.evidence.is_unclassified => Stop::Unclassified,
            Outcome::Permanent => Stop::Permanent,
            _ if now >= self.end() => Stop::Deadline,
            _ if has_empty_key || self.frame.effects.is_unrepeatable => Stop::Unrepeatable,
            _ if failure.inner.is_some_and(|inner| inner.lacked_budget) => Stop::Budget,
            _ if self.retries() >= max => Stop::Attempts,
            _ if self.breaker_is_open() => Stop::Breaker,
            _ => return self.next_wait(failure.retry_after, now),
        })
    }

    fn next_wait(&mut self, asked: Option<Duration>, now: Nanos) -> Next {
        let end = self.end();
        let room = end.saturating_sub(now).saturating_sub(TICK);
        let wait = if let Some(asked) = asked.map(nanos) {
            if asked >= room || (end == NEVER && asked > LONGEST_WAIT) {
                return Next::Stop(Stop::RetryAfter);
            }
            // Half of any time that is left over stays with the attempt.
            asked + scope::random(0..=(asked / 10).min((room - asked) / 2))
        } else {
            let last_wait = self.frame.notes.as_ref().map_or(0, |notes| notes.last_wait);
            let wait = scope::random(self.settings().wait_range(self.frame.number, last_wait));
            if wait >= room {
                return Next::Stop(Stop::Deadline);
            }
            if self.settings().jitter == Jitter::Decorrelated {
                self.frame.notes().last_wait = wait;
            }
            wait
        };
        Next::Wait(Duration::from_nanos(wait))
    }

    fn wait(&mut self, now: Nanos, wait: Duration) {
        self.began = now + nanos(wait);
        if scope::read(|scope| scope.skips_waits) {
            // The call is made older instead, so that its deadline still sees the wait.
            if let Some(earlier) = self.started().checked_sub(wait) {
                self.frame.started = Some(earlier);
                self.frame.notes().skipped += wait;
            }
            self.seat = None;
        }
    }

    fn tell_budget_of_failure(&mut self, failure: &Failure, now: Nanos, is_retry: bool) {
        let instant = self.instant(now);
        if self.seat.is_none() && is_retry {
            self.seat = self.budget().map(|budget| budget.join(instant));
        }
        if let Some(seat) = &mut self.seat {
            seat.settle(instant, None);
            if failure.evidence.is_timeout {
                seat.note_timeout(Duration::from_nanos(now.saturating_sub(self.began)));
            }
        }
    }

    fn give_up(&mut self, stop: Stop, key: Option<&IdempotencyKey>, failure: Option<&Failure>) {
        self.phase = Phase::Over;
        if !self.is_nested {
            return;
        }
        self.tell_enclosing(stop, failure.and_then(|failure| failure.evidence.request()));
        context::with_current(|enclosing, _| {
            let notes = enclosing.notes();
            self.secrets(key).for_each(|secret| notes.add_secret(secret));
            if let Some(reply) = failure.and_then(|failure| failure.reply) {
                notes.add_reply(reply, Relevance::ThisPoll);
            }
        });
    }

    /// Goes on after an attempt without a result. Gives the error if the call is over.
    pub(super) fn decide_without_result(
        &mut self,
        key: Option<&IdempotencyKey>,
    ) -> Option<Interrupted> {
        let limit = if let Phase::Refused { limit, after_timeout } = self.phase {
            self.stop_refused(limit, key);
            if after_timeout { Limit::Timeout } else { limit }
        } else {
            let settings = self.settings();
            let is_deadline =
                settings.deadline == Some(settings.attempt_end(self.frame.number, self.began));
            let limit = if is_deadline { Limit::Deadline } else { Limit::Timeout };
            let failure = self.examine(&|| {
                evidence::note_cause(true);
                Verdict::Transient
            });
            if let Decision::Retry { .. } =
                self.decide(&failure, key, &|text| text.push(&limit.describe()), false)
            {
                return None;
            }
            limit
        };
        let last_failure = self.frame.notes.as_mut().and_then(|notes| notes.last_failure.take());
        Some(Interrupted { limit, attempts: self.frame.number, last_failure })
    }

    fn stop_refused(&mut self, limit: Limit, key: Option<&IdempotencyKey>) {
        let stop = match limit {
            Limit::Breaker => Stop::Breaker,
            Limit::Budget => Stop::Budget,
            Limit::Deadline | Limit::Timeout => Stop::Deadline,
        };
        let error = self.frame.notes.as_ref().and_then(|notes| notes.last_failure.clone());
        report::publish(&Event {
            error,
            ..self.event(self.now(), Outcome::NotMade, Next::Stop(stop))
        });
        self.give_up(stop, key, None);
    }
}
