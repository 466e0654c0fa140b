//! Events as `tracing` events.

use crate::values::event::{BreakerState, Event, Next, Outcome, Stop};
use std::time::Duration;
use tracing::Level;

macro_rules! is_enabled {
    ($tracing:ident, $log:ident) => {{
        #[cfg(feature = "log")]
        let has_logger = log::log_enabled!(target: "retry", log::Level::$log);
        #[cfg(not(feature = "log"))]
        let has_logger = false;
        has_logger || tracing::event_enabled!(target: "retry", Level::$tracing)
    }};
}

#[inline]
pub(super) fn shows_first_success() -> bool {
    is_enabled!(DEBUG, Debug)
}

pub(super) fn shows_failures() -> bool {
    is_enabled!(ERROR, Error)
}

fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

pub(crate) fn breaker(function: &str, state: BreakerState, open_for: Duration) {
    match state {
        BreakerState::Open => {
            let open_ms = millis(open_for);
            tracing::warn!(target: "retry", function, breaker = "open", open_ms, "the breaker opened");
        }
        BreakerState::HalfOpen => {
            tracing::info!(target: "retry", function, breaker = "half-open", "the breaker lets one probe through");
        }
        BreakerState::Closed => {
            tracing::info!(target: "retry", function, breaker = "closed", "the breaker closed");
        }
    }
}

pub(super) fn write(event: &Event) {
    let message = match (event.next, event.outcome) {
        (Next::Stop(stop), _) => stop.explanation(),
        (Next::Wait(_), Outcome::NotReady) => "not ready, asking again",
        (Next::Wait(_), _) => "failed, retrying",
    };
    // A level is part of a callsite, so each needs its own.
    macro_rules! at {
        ($level:ident) => {
            tracing::event!(
                target: "retry",
                Level::$level,
                function = event.function,
                attempt = event.attempt,
                max_attempts = event.max_attempts,
                elapsed_ms = millis(event.elapsed),
                total_ms = millis(event.total),
                error = event.error.as_deref(),
                status = event.status,
                wait_ms = event.wait().map(millis),
                server_asked = event.wait().map(|_| event.retry_after.is_some()),
                stop = event.stop().map(Stop::name),
                may_have_applied = event.may_have_applied.filter(|_| event.outcome != Outcome::Success),
                "{message}",
            )
        };
    }
    match (event.outcome, event.next) {
        (Outcome::Success, _) if event.attempt == 1 => at!(DEBUG),
        (Outcome::Success, _) | (Outcome::NotReady, Next::Wait(_)) => at!(INFO),
        (Outcome::Permanent, _) | (_, Next::Wait(_) | Next::Stop(Stop::Dropped)) => at!(WARN),
        (_, Next::Stop(_)) => at!(ERROR),
    }
}
