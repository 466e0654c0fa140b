//! The one record behind logs, metrics and reports.

use std::fmt;
use std::time::Duration;

/// What one attempt did, and what happens next.
///
/// A call that stops while it waits, or before its first attempt, has one more event, whose outcome
/// is [`Outcome::NotMade`].
///
/// ```
/// use retry_runtime::{Next, Outcome, Stop, report, retry};
///
/// #[retry(name = "ping", idempotent)]
/// async fn ping() -> std::io::Result<()> {
///     Ok(())
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let (_, report) = report(ping()).await;
/// let event = &report.events()[0];
/// assert_eq!((event.function, event.attempt), ("ping", 1));
/// assert_eq!((event.outcome, event.next), (Outcome::Success, Next::Stop(Stop::Succeeded)));
/// # }
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The function's path, or its `name`.
    pub function: &'static str,
    /// The number of the last attempt that was started, from 1.
    pub attempt: u32,
    /// `max` + 1, or `u32::MAX` if that is unlimited.
    pub max_attempts: u32,
    /// How long the attempt took.
    pub elapsed: Duration,
    /// How long the call has taken.
    pub total: Duration,
    /// How the attempt went.
    pub outcome: Outcome,
    /// The failure with its causes, redacted.
    pub error: Option<String>,
    /// The HTTP status of the failure.
    pub status: Option<u16>,
    /// The wait that came with the failure, from Retry-After or `Verdict::After`.
    pub retry_after: Option<Duration>,
    /// What the call does now.
    pub next: Next,
    /// On the last event of a call that is keyed or was seen to write, whether a write may have
    /// been applied.
    pub may_have_applied: Option<bool>,
    /// The state of the call's breaker, if it has one.
    pub breaker: Option<BreakerState>,
    pub(crate) unrepeatable: Option<Unrepeatable>,
}

/// How an attempt went. See [`Event`] for an example.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It gave a value.
    Success,
    /// It gave a value that fails `until`.
    NotReady,
    /// It failed, or was cut, in a way that can get better.
    Transient,
    /// It failed in a way that can't.
    Permanent,
    /// The call stopped before it could make the attempt.
    NotMade,
}

/// What a call does after an attempt. See [`Event`] for an example.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Next {
    /// It retries after this wait. The budget may hold it longer.
    Wait(Duration),
    /// It returns.
    Stop(Stop),
}

/// Why a call stopped. It displays as the word that logs and metrics use.
///
/// ```
/// assert_eq!(retry_runtime::Stop::RetryAfter.to_string(), "retry_after");
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// It has its value.
    Succeeded,
    /// The failure can't get better.
    Permanent,
    /// No cause of the error is known, so it counts as permanent.
    Unclassified,
    /// `max` retries were made, by this call and those inside it.
    Attempts,
    /// The deadline, or an enclosing attempt's limit, leaves no time for another attempt.
    Deadline,
    /// The server asked for a longer wait than the call has.
    RetryAfter,
    /// The budget let no retry through in time.
    Budget,
    /// The breaker is open.
    Breaker,
    /// A retry could apply a write twice, or the body called [`no_retry`](crate::no_retry).
    Unrepeatable,
    /// A call that writes was dropped, or panicked.
    Dropped,
    /// Its `stop_on` future was ready.
    Signal,
    /// Its `on_retry` gave an error.
    Hook,
    /// [`set_retries_enabled`](crate::set_retries_enabled) has turned retries off.
    Disabled,
}

/// Why an attempt must not be repeated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unrepeatable {
    WriteWithoutKey,
    UnstableKey,
    ChangedKey,
    UncheckedKey,
    TooManyKeys,
    NoRetry,
    #[cfg(any(feature = "reqwest-middleware", feature = "tower"))]
    UnclonableBody,
}

impl Unrepeatable {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::WriteWithoutKey => {
                "not retrying: a POST, PATCH or commit without a key may have been applied; use `key = ..` \
                 and send `idempotency_key` in a key header or where `key_in` says, or mark a request that only reads \
                 with `#[observe(read_only)]`, or write `idempotent = \"why a repeat is safe\"`"
            }
            Self::UnstableKey => {
                "not retrying: a write has a key that is empty, or random and made inside the attempt; \
                 make it from a value that names the write"
            }
            Self::ChangedKey => {
                "not retrying: a retry used a new key before it had repeated the earlier ones; make the \
                 key outside the outermost retried call, or call `progress()` after a finished write"
            }
            Self::UncheckedKey => {
                "not retrying: an inner keyed call could not be refused if its key changed; give it \
                 `on_interrupt = ..`"
            }
            Self::TooManyKeys => {
                "not retrying: the attempt used more keys than can be checked; call `progress()` after \
                 a finished write"
            }
            Self::NoRetry => "not retrying: the body called `no_retry()`",
            #[cfg(any(feature = "reqwest-middleware", feature = "tower"))]
            Self::UnclonableBody => {
                "not retrying: the request's body can't be sent again; `#[retry]` can build it anew"
            }
        }
    }
}

/// Whether a [`Breaker`](crate::Breaker) lets calls through.
///
/// ```
/// use retry_runtime::{Breaker, BreakerState};
///
/// assert_eq!(Breaker::new(5, std::time::Duration::from_secs(30)).state(), BreakerState::Closed);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BreakerState {
    /// Calls pass.
    Closed,
    /// One probe may pass, or is under way.
    HalfOpen,
    /// Calls fail at once.
    Open,
}

impl Stop {
    pub(crate) fn name(self) -> &'static str {
        self.words().0
    }

    pub(crate) fn explanation(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Succeeded => ("succeeded", "succeeded"),
            Self::Permanent => ("permanent", "not retrying: the failure is permanent"),
            Self::Unclassified => (
                "unclassified",
                "not retrying: no cause of the error is known; derive `Classify`, use `when`, or \
                 turn on the client's feature (`reqwest-012`, `reqwest-middleware`, `tonic`, `sqlx`)",
            ),
            Self::Attempts => ("attempts", "giving up: no retries are left"),
            Self::Deadline => ("deadline", "giving up: no time is left"),
            Self::RetryAfter => ("retry_after", "giving up: the server asks for too long a wait"),
            Self::Budget => ("budget", "giving up: the retry budget ran out"),
            Self::Breaker => ("breaker", "giving up: the breaker is open"),
            Self::Unrepeatable => ("unrepeatable", "not retrying: the attempt can't be repeated"),
            Self::Dropped => ("dropped", "the call was dropped"),
            Self::Disabled => ("disabled", "not retrying: retries are turned off"),
            Self::Signal => ("signal", "not retrying: `stop_on` is ready"),
            Self::Hook => ("hook", "not retrying: `on_retry` gave an error"),
        }
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl std::error::Error for Stop {}

impl Event {
    /// The wait before the next attempt, if there is to be one.
    #[must_use]
    pub fn wait(&self) -> Option<Duration> {
        if let Next::Wait(wait) = self.next { Some(wait) } else { None }
    }

    /// Why the call ended, if this is its last event.
    #[must_use]
    pub fn stop(&self) -> Option<Stop> {
        if let Next::Stop(stop) = self.next { Some(stop) } else { None }
    }
}
