//! Events as metrics. Every label comes from the program's text or from a fixed set.

use crate::values::event::{BreakerState, Event, Next, Outcome, Stop};
use metrics::{Key, Label, Level, Metadata, counter, histogram, with_recorder};

static METADATA: Metadata<'_> = Metadata::new(module_path!(), Level::INFO, Some(module_path!()));

/// The keys that one function's successes need, made once so that those don't allocate.
pub(super) struct Series {
    successes: Key,
    breaker: Key,
}

impl Series {
    pub fn new(function: &'static str) -> Self {
        let breaker =
            Key::from_parts("retry_breaker_state", vec![Label::new("function", function)]);
        Self { successes: attempts(function, "success"), breaker }
    }
}

fn attempts(function: &'static str, outcome: &'static str) -> Key {
    let labels = vec![Label::new("function", function), Label::new("outcome", outcome)];
    Key::from_parts("retry_attempts_total", labels)
}

pub(super) fn record(event: &Event, series: &Series) {
    let function = event.function;
    let count = |key: &Key| {
        with_recorder(|recorder| recorder.register_counter(key, &METADATA)).increment(1);
        if event.attempt > 1 {
            counter!("retry_retries_total", "function" => function).increment(1);
        }
    };
    match event.outcome {
        Outcome::Success => count(&series.successes),
        Outcome::NotReady => count(&attempts(function, "not_ready")),
        Outcome::Transient => count(&attempts(function, "transient")),
        Outcome::Permanent => count(&attempts(function, "permanent")),
        Outcome::NotMade => {}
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
        with_recorder(|recorder| recorder.register_gauge(&series.breaker, &METADATA)).set(
            match state {
                BreakerState::Closed => 0,
                BreakerState::HalfOpen => 1,
                BreakerState::Open => 2,
            },
        );
    }
}

pub(super) fn backup(function: &'static str, has_won: bool) {
    let won = if has_won { "true" } else { "false" };
    counter!("retry_backups_total", "function" => function, "won" => won).increment(1);
}
