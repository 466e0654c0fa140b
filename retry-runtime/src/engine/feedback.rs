//! What the budget and the breaker learn from an attempt.

use super::attempt_log::AttemptLog;
use super::{AttemptResult, Config, Engine, Situation};
use crate::guards::budget::{FailedAttempt, GateKey, Sample};
use crate::values::event::{BreakerState, Next, Outcome};
use crate::values::origin::Origin;
use crate::values::time::Instant;
use std::time::Duration;

impl Engine {
    /// Any answer shows that the server is up. So polling is never held: it leaves the gate.
    pub(super) fn tell_budget_of_answer(
        &mut self,
        config: Config<'_>,
        situation: &Situation,
        log: &AttemptLog,
        server: Option<Origin>,
    ) {
        let membership = self.history.as_mut().and_then(|history| history.membership.take());
        if let Some(budget) = config.budget {
            budget.answered(
                membership,
                situation.clock,
                server,
                self.sample(config, situation, log),
            );
        }
    }

    pub(super) fn tell_budget_of_failure(
        &mut self,
        config: Config<'_>,
        situation: &Situation,
        AttemptResult { log, failure, .. }: AttemptResult<'_>,
        server: Option<Origin>,
        next: Next,
    ) {
        // The budget works by waiting.
        let Some(budget) = config.budget.filter(|_| !situation.skips_waits) else { return };
        let time = self.time(config, situation);
        let mut sample = self.sample(config, situation, log);
        // A timeout that came before the call's own limits shows one that is set in the body.
        if failure.is_timeout && time.elapsed < log.limit(config.settings).min(time.end) {
            sample.limit = sample.ended - sample.sent;
        }
        // A retry that had only the rest of the deadline shows no overload by timing out.
        let had_its_time = log.number() == 1 || time.elapsed < time.end;
        let failed = FailedAttempt {
            key: GateKey { clock: situation.clock, server, is_throttled: failure.is_throttled },
            sample,
            is_timeout: failure.is_timeout && had_its_time,
            is_unobserved: server != log.server(),
            retries: self.spent().retries,
        };
        let membership = self.history.as_mut().and_then(|history| history.membership.take());
        let membership = budget.failed(membership, failed, matches!(next, Next::Wait(_)));
        if let Some(history) = &mut self.history {
            history.membership = membership;
        }
    }

    fn sample(&self, config: Config<'_>, situation: &Situation, log: &AttemptLog) -> Sample {
        let sent = self.started + Duration::from_nanos(log.began());
        // With `timeout_growth`, an answer that is too slow for one attempt is in time for the last.
        let last_attempt = config.settings.max.saturating_add(1);
        let mut limit = Duration::from_nanos(config.settings.attempt_end(last_attempt, 0));
        if let Some(bound) = situation.bound.filter(|bound| !bound.is_callers) {
            limit = limit.min((situation.now - sent).saturating_add(bound.left));
        }
        Sample { call_began: self.started, sent, ended: situation.now, limit }
    }
}

/// Gives the breaker's new state, if the attempt changed it.
pub(super) fn tell_breaker(
    config: Config<'_>,
    now: Instant,
    AttemptResult { log, failure, .. }: AttemptResult<'_>,
    outcome: Outcome,
) -> Option<BreakerState> {
    let (breaker, ticket) = config.breaker.zip(log.ticket())?;
    // A server that throttles is up. One that says not to retry its 5xx has failed all the same.
    let is_declined = failure.is_overruled && matches!(failure.status, Some(500..));
    if (outcome == Outcome::Transient && !failure.is_throttled) || is_declined {
        breaker.failed(ticket, now)
    } else {
        breaker.answered(ticket)
    }
}
