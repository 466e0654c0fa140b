//! What a call says of itself: its events, its logs, and the error of one that is interrupted.

use super::call::Call;
use crate::context::key::IdempotencyKey;
use crate::engine::attempt_log::AttemptLog;
use crate::telemetry::{self, logs, redact::Text};
use crate::values::event::{BreakerState, Event, Next, Outcome, Stop};
use crate::values::interrupted::{Interrupted, Limit};
use crate::values::time::Instant;
use std::time::Duration;

/// Writes a failure's text, which is only done if someone reads it.
pub(super) type Describer<'a> = &'a dyn Fn(&mut Text);

impl Call<'_> {
    /// It works today, and the first fault would show only then that it is not retried.
    pub(super) fn warn_of_missing_key(&self) {
        if self.ledger.lacks_own_key() && self.options.site().must_warn() {
            logs::missing_key(self.options.name().text);
        }
    }

    pub(super) fn interrupted(&self, limit: Limit) -> Interrupted {
        let (settings, attempts) = (self.options.settings(), self.engine.attempts());
        let length = match limit {
            Limit::Timeout => settings.timeout.map(|timeout| settings.grown(timeout, attempts)),
            // Otherwise it was an enclosing call's.
            Limit::Deadline => settings.deadline.filter(|&end| end <= self.elapsed()),
            _ => None,
        };
        Interrupted {
            function: Some(self.options.name().text),
            length: length.map(Duration::from_nanos),
            last_failure: self.engine.last_failure().map(str::to_owned),
            ..Interrupted::new(limit, attempts)
        }
    }

    /// A failure's text, fit for a log.
    pub(super) fn redact(&self, describe: Describer<'_>) -> String {
        let mut text = Text::default();
        describe(&mut text);
        text.finish(self.secrets().chain(self.ledger.secrets(text.raw())))
    }

    pub(super) fn secrets(&self) -> impl Iterator<Item = &str> {
        self.options.key().into_iter().flat_map(IdempotencyKey::secrets)
    }

    /// `log` is that of the attempt which has just ended, if one has.
    pub(super) fn event(
        &self,
        log: Option<&AttemptLog>,
        now: Instant,
        outcome: Outcome,
        next: Next,
    ) -> Event {
        let (config, total) = (self.options.config(), now - self.engine.started());
        let began = log.map_or(total, |log| Duration::from_nanos(log.began()));
        let is_last = matches!(next, Next::Stop(_));
        Event {
            function: self.options.name().text,
            attempt: log.map_or(self.engine.attempts(), AttemptLog::number),
            max_attempts: config.settings.max.saturating_add(1),
            elapsed: total.saturating_sub(began),
            total,
            outcome,
            error: None,
            status: None,
            retry_after: None,
            next,
            may_have_applied: self.ledger.may_have_applied().filter(|_| is_last),
            breaker: config.breaker.map(|breaker| breaker.state_at(now)),
            unrepeatable: self
                .ledger
                .unrepeatable()
                .filter(|_| next == Next::Stop(Stop::Unrepeatable)),
        }
    }

    pub(super) fn publish(&self, event: &Event) {
        telemetry::publish(event, || self.options.name());
    }

    #[cold]
    pub(super) fn log_breaker(&self, change: Option<BreakerState>) {
        if let (Some(state), Some(breaker)) = (change, self.options.config().breaker) {
            logs::breaker(self.options.name().text, state, breaker.open_for);
        }
    }
}
