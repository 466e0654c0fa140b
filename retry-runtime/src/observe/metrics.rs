//! Events as metrics. Every label comes from the program's text or from a fixed set.

use crate::values::event::{BreakerState, Event, Next, Outcome, Stop};
use metrics::{counter, gauge, histogram};

pub(super) fn record(event: &Event) {
    let function = event.function;
    let outcome = match event.outcome {
        Outcome::Success => Some("success"),
        Outcome::NotReady => Some("not_ready"),
        Outcome::Transient => Some("transient"),
        Outcome::Permanent => Some("permanent"),
        Outcome::NotMade => None,
    };
    if let Some(outcome) = outcome {
        counter!("retry_attempts_total", "function" => function, "outcome" => outcome).increment(1);
        if event.attempt > 1 {
            counter!("retry_retries_total", "function" => function).increment(1);
        }
    }
    match event.next {
        Next::Wait(wait) => histogram!("retry_wait_seconds", "function" => function).record(wait),
        Next::Stop(Stop::Succeeded) => {}
        Next::Stop(stop) => {
            counter!("retry_give_ups_total", "function" => function, "reason" => stop.name())
                .increment(1);
        }
    }
    if let Some(state) = event.breaker {
        gauge!("retry_breaker_state", "function" => function).set(match state {
            BreakerState::Closed => 0,
            BreakerState::HalfOpen => 1,
            BreakerState::Open => 2,
        });
    }
}
