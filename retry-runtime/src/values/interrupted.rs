//! The error for a call that has no result of its own to return.

use super::causes;
use std::error::Error;
use std::time::Duration;
use std::{fmt, io};

/// The limit that ended a call.
///
/// ```
/// use retry_runtime::{Interrupted, Limit};
///
/// fn is_shed(error: &Interrupted) -> bool {
///     matches!(error.limit(), Limit::Breaker | Limit::Budget)
/// }
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// `timeout` cut the last attempt.
    Timeout,
    /// `deadline` ran out.
    Deadline,
    /// The breaker is open.
    Breaker,
    /// The budget let no retry through in time.
    Budget,
    /// A retry was about to make a write with a key other than the one it had used before.
    Key,
    /// The `stop_on` future was ready.
    Signal,
    /// Retries were turned off during a wait.
    Disabled,
}

/// A call was stopped, and its last attempt left no result to return.
///
/// It becomes the function's own error through `on_interrupt`, `From<Interrupted>`,
/// `From<reqwest::Error>` or `From<std::io::Error>`, the first that applies.
///
/// ```
/// use retry_runtime::{Interrupted, Limit, retry};
///
/// #[retry(deadline = "5s", idempotent)]
/// async fn hang() -> std::io::Result<()> {
///     std::future::pending().await
/// }
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let error = hang().await.unwrap_err();
/// let interrupted = Interrupted::find(&error).unwrap();
/// assert_eq!((interrupted.limit(), interrupted.attempts()), (Limit::Deadline, 1));
/// # }
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Interrupted {
    pub(crate) limit: Limit,
    pub(crate) attempts: u32,
    pub(crate) last_failure: Option<String>,
    /// Whose limit it was, and how long, if it is one of time.
    pub(crate) function: Option<&'static str>,
    pub(crate) length: Option<Duration>,
}

impl Interrupted {
    /// One for a test of code that handles it.
    ///
    /// ```
    /// use retry_runtime::{Interrupted, Limit};
    ///
    /// let error = std::io::Error::from(Interrupted::new(Limit::Deadline, 3));
    /// assert_eq!(error.kind(), std::io::ErrorKind::TimedOut);
    /// ```
    #[must_use]
    pub fn new(limit: Limit, attempts: u32) -> Self {
        Self { limit, attempts, last_failure: None, function: None, length: None }
    }

    /// Finds it among the causes of `error`, such as a `reqwest::Error` that was made from it.
    #[must_use]
    pub fn find<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a Self> {
        causes::find(error)
    }

    /// Which limit was hit.
    #[must_use]
    pub fn limit(&self) -> Limit {
        self.limit
    }

    /// Whether it was one of the two time limits.
    #[must_use]
    pub fn is_timeout(&self) -> bool {
        matches!(self.limit, Limit::Timeout | Limit::Deadline)
    }

    /// How many attempts were started.
    #[must_use]
    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    /// The last failure that an attempt reported by itself, redacted as it is in the logs.
    #[must_use]
    pub fn last_failure(&self) -> Option<&str> {
        self.last_failure.as_deref()
    }

    /// The limit, whose it was, and the option that sets it.
    pub(crate) fn cause(&self) -> String {
        let (what, option) = match self.limit {
            Limit::Timeout => ("the attempt timed out", "timeout"),
            Limit::Deadline => ("the deadline passed", "deadline"),
            Limit::Breaker => ("the circuit breaker is open", "breaker"),
            Limit::Budget => ("the retry budget ran out", "budget"),
            Limit::Key => ("a retry changed its idempotency key", "key"),
            Limit::Disabled => ("retries are turned off", "set_retries_enabled"),
            Limit::Signal => ("the call was told to stop", "stop_on"),
        };
        match (self.function, self.length.map(humantime::format_duration)) {
            (Some(function), Some(length)) => {
                format!("{what}: {function} has `{option} = \"{length}\"`")
            }
            (Some(function), None) if self.limit == Limit::Deadline => {
                format!("{what}: that of a call around {function}")
            }
            (Some(function), None) => format!("{what}: see `{option}` of {function}"),
            (None, _) => what.to_owned(),
        }
    }
}

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.attempts == 1 { "" } else { "s" };
        write!(f, "{} ({} attempt{plural} made)", self.cause(), self.attempts)?;
        self.last_failure.iter().try_for_each(|failure| write!(f, "; last failure: {failure}"))
    }
}

impl Error for Interrupted {}

impl From<Interrupted> for String {
    fn from(interrupted: Interrupted) -> Self {
        interrupted.to_string()
    }
}

impl From<Interrupted> for io::Error {
    fn from(interrupted: Interrupted) -> Self {
        let kind =
            if interrupted.is_timeout() { io::ErrorKind::TimedOut } else { io::ErrorKind::Other };
        Self::new(kind, interrupted)
    }
}
