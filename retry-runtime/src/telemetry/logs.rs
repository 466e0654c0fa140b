//! Events as `tracing` events, or as `log` records where there is no subscriber.

use crate::values::event::{BreakerState, Event, Next, Outcome, Stop};
use std::time::Duration;
use tracing::Level;
use tracing::level_filters::LevelFilter;

macro_rules! is_enabled {
    ($tracing:ident, $log:ident) => {{
        #[cfg(feature = "log")]
        let has_logger = log::log_enabled!(target: "retry", log::Level::$log);
        #[cfg(not(feature = "log"))]
        let has_logger = false;
        has_logger || tracing::event_enabled!(target: "retry", Level::$tracing)
    }};
}

/// Each field is an `Option`. tracing's own `log` feature is left alone, since it would apply to
/// the whole program.
macro_rules! emit {
    ($tracing:ident, $log:ident, $message:expr $(, $field:ident = $value:expr)* $(,)?) => {{
        #[cfg(feature = "log")]
        if tracing::dispatcher::get_default(tracing::Dispatch::is::<tracing::subscriber::NoSubscriber>) {
            let fields = || [$($value.map(|value| format!(" {}={value:?}", stringify!($field)))),*];
            let fields = || fields().into_iter().flatten().collect::<String>();
            return log::log!(target: "retry", log::Level::$log, "{}{}", $message, fields());
        }
        tracing::event!(target: "retry", Level::$tracing, $($field = $value,)* "{}", $message);
    }};
}

#[inline]
pub(super) fn shows_first_success() -> bool {
    #[inline(never)]
    fn ask() -> bool {
        is_enabled!(DEBUG, Debug)
    }
    (cfg!(feature = "log") || Level::DEBUG <= LevelFilter::current()) && ask()
}

pub(super) fn shows_failures() -> bool {
    is_enabled!(ERROR, Error)
}

fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

pub(crate) fn breaker(function: &str, state: BreakerState, open_for: Duration) {
    let function = Some(function);
    match state {
        BreakerState::Open => {
            emit!(
                WARN,
                Warn,
                "the breaker opened",
                function = function,
                breaker = Some("open"),
                open_ms = Some(millis(open_for))
            );
        }
        BreakerState::HalfOpen => {
            emit!(
                INFO,
                Info,
                "the breaker lets one probe through",
                function = function,
                breaker = Some("half-open")
            );
        }
        BreakerState::Closed => {
            emit!(INFO, Info, "the breaker closed", function = function, breaker = Some("closed"));
        }
    }
}

pub(super) fn backup(function: &str, has_won: bool) {
    emit!(
        INFO,
        Info,
        "sent a backup for a slow attempt",
        function = Some(function),
        won = Some(has_won)
    );
}

pub(crate) fn reused_key(server: &str) {
    let message = "two different requests have one idempotency key, so the server may skip the \
                   second; give each its own with `idempotency_key.part(\"name\")`";
    emit!(ERROR, Error, message, server = Some(server));
}

pub(crate) fn missing_key(function: &str) {
    let message = "this keyed call sent a write in which no key field holds its key, so it won't be retried; send \
                   `Idempotency-Key`, or name your own field with `key_in = \"order_no\"`, `key_in = body` or \
                   `key_in = transaction`, or put `#[observe(read_only)]` on a helper that changes nothing";
    emit!(WARN, Warn, message, function = Some(function));
}

pub(super) fn write(event: &Event) {
    let message = match (event.next, event.outcome, event.unrepeatable) {
        (_, _, Some(reason)) => reason.explanation(),
        (Next::Stop(stop), ..) => stop.explanation(),
        (Next::Wait(_), Outcome::NotReady, _) => "not ready, asking again",
        (Next::Wait(_), ..) => "failed, retrying",
    };
    // A level is part of a callsite, so each needs its own.
    macro_rules! at {
        ($tracing:ident, $log:ident) => {
            emit!(
                $tracing,
                $log,
                message,
                function = Some(event.function),
                attempt = Some(event.attempt),
                max_attempts = Some(event.max_attempts).filter(|&most| most != u32::MAX),
                elapsed_ms = Some(millis(event.elapsed)),
                total_ms = Some(millis(event.total)),
                error = event.error.as_deref(),
                status = event.status,
                wait_ms = event.wait().map(millis),
                server_asked = event.wait().map(|_| event.retry_after.is_some()),
                stop = event.stop().map(Stop::name),
                may_have_applied =
                    event.may_have_applied.filter(|_| event.outcome != Outcome::Success),
            )
        };
    }
    match (event.outcome, event.next) {
        (Outcome::Success, _) if event.attempt == 1 => at!(DEBUG, Debug),
        (Outcome::Success, _) | (Outcome::NotReady, Next::Wait(_)) => at!(INFO, Info),
        (Outcome::Permanent, _) | (_, Next::Wait(_) | Next::Stop(Stop::Dropped | Stop::Signal)) => {
            at!(WARN, Warn);
        }
        (_, Next::Stop(_)) => at!(ERROR, Error),
    }
}
