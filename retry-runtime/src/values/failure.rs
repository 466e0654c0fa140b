//! The facts of a failure, in the same form for every client.

use super::fingerprint;
use super::origin::host_and_port;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// Whether another attempt may succeed.
///
/// ```
/// use retry_runtime::Verdict;
///
/// assert_eq!(Verdict::from(true), Verdict::Transient);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It would fail the same way.
    Permanent,
    /// It may, after the usual backoff.
    Transient,
    /// It may, but not before this wait.
    After(Duration),
    /// It may at once, as after a conflict or with a new token. A server's wait is still obeyed.
    Now,
}

impl From<bool> for Verdict {
    fn from(is_transient: bool) -> Self {
        if is_transient { Self::Transient } else { Self::Permanent }
    }
}

/// What is known about a failure. An error gives one through [`Classify::failure`](crate::Classify::failure).
///
/// The default has no opinion: its status decides if it is given one, or else the attempt's last
/// response.
///
/// ```
/// use retry_runtime::{Failure, Verdict};
/// use std::time::Duration;
///
/// let failure = Failure::new(Verdict::Transient)
///     .throttled()
///     .with_retry_after(Duration::from_secs(2))
///     .with_origin("https://eu.example.com/queues/7");
/// assert!(failure.is_throttled());
/// assert_eq!(failure.origin(), Some("eu.example.com"));
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use]
#[expect(clippy::struct_excessive_bools, reason = "independent facts")]
pub struct Failure {
    pub(crate) verdict: Option<Verdict>,
    pub(crate) status: Option<u16>,
    pub(crate) retry_after: Option<Duration>,
    pub(crate) is_throttled: bool,
    pub(crate) is_timeout: bool,
    pub(crate) is_refused: bool,
    pub(crate) origin: Option<Arc<str>>,
    /// The fingerprint of the request's URL.
    pub(crate) url: Option<u64>,
    /// It says what went wrong, and so does not stand for the attempt's last response.
    pub(crate) has_cause: bool,
    /// It comes from a type that nothing knows.
    pub(crate) is_unknown: bool,
    /// It is that of a response's body, or of a parser's input, that ended too soon.
    pub(crate) ends_early: bool,
    /// The server itself gave the verdict, whatever its status.
    pub(crate) is_overruled: bool,
    /// The server ran out of the time that it was given.
    pub(crate) is_out_of_time: bool,
    /// It is a response, so its headers have been read and its connection is still open.
    pub(crate) is_response: bool,
}

pub(crate) const TOO_MANY_REQUESTS: u16 = 429;
pub(crate) const CONFLICT: u16 = 409;

/// Whether a status says that the work was not done, by RFC 9110, 6585, 7725, 4918 and 8470.
///
/// The other 4xx don't. Proxies and tower-http send 408 and 499 while a handler still runs. Rails and
/// Spring send 406 once the work is done and can't be shown. 424 follows a part that may have been applied.
pub(crate) fn is_refusal(status: u16) -> bool {
    matches!(status, 400..=405 | 407 | 409..=417 | 421..=423 | 425 | 426 | 428 | 429 | 431 | 451)
}

impl Failure {
    /// A failure with this verdict, and no other facts yet.
    pub fn new(verdict: impl Into<Verdict>) -> Self {
        Self::default().with_verdict(verdict)
    }

    /// Sets the verdict, which outranks the status.
    pub fn with_verdict(self, verdict: impl Into<Verdict>) -> Self {
        Self { verdict: Some(verdict.into()), is_unknown: false, ..self }
    }

    /// Sets the HTTP status, which the call's `statuses` judge. A 429 is throttling.
    pub fn with_status(self, status: u16) -> Self {
        let is_throttled = self.is_throttled || status == TOO_MANY_REQUESTS;
        Self { status: Some(status), is_throttled, has_cause: true, ..self }
    }

    /// Sets the wait that the server asked for. Zero asks for nothing.
    pub fn with_retry_after(self, wait: impl Into<Option<Duration>>) -> Self {
        Self { retry_after: wait.into().filter(|wait| !wait.is_zero()), ..self }
    }

    /// Names the server, by its URL or any other name, so that the budget keeps it apart.
    pub fn with_origin(self, server: &str) -> Self {
        Self { origin: Some(host_and_port(server).into()), ..self }
    }

    /// Says that a rate limit was hit, so that the budget paces the retries.
    pub fn throttled(self) -> Self {
        Self { is_throttled: true, ..self }
    }

    /// Says that no answer came in time, which the budget takes as a sign of overload.
    pub fn timed_out(self) -> Self {
        Self { is_timeout: true, has_cause: true, ..self }
    }

    /// Says that the server did none of the work. It speaks for the attempt's last request.
    pub fn refused(self) -> Self {
        Self { is_refused: true, ..self }
    }

    /// Its own verdict, or `None` if it has no opinion.
    #[must_use]
    pub fn verdict(&self) -> Option<Verdict> {
        self.verdict
    }

    /// The HTTP status.
    #[must_use]
    pub fn status(&self) -> Option<u16> {
        self.status
    }

    /// The wait that the server asked for.
    #[must_use]
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    /// The server's name, which of a URL is the host and any port.
    #[must_use]
    pub fn origin(&self) -> Option<&str> {
        self.origin.as_deref()
    }

    /// Whether a rate limit was hit.
    #[must_use]
    pub fn is_throttled(&self) -> bool {
        self.is_throttled
    }

    /// Whether no answer came in time.
    #[must_use]
    pub fn is_timeout(&self) -> bool {
        self.is_timeout
    }

    /// Whether the server is known to have done none of the work.
    #[must_use]
    pub fn is_refused(&self) -> bool {
        self.is_refused
    }

    /// Of an error whose type and causes nothing knows.
    pub(crate) fn unknown() -> Self {
        Self { is_unknown: true, ..Self::default() }
    }

    /// Of a fault that is understood, and has nothing to do with any response.
    pub(crate) fn caused(is_transient: bool, is_timeout: bool) -> Self {
        Self { is_timeout, has_cause: true, ..Self::new(is_transient) }
    }

    pub(crate) fn with_url(self, url: Option<&str>) -> Self {
        let Some(url) = url else { return self };
        Self { url: Some(fingerprint(url)), ..self.with_origin(url) }
    }

    pub(crate) fn has_opinion(&self) -> bool {
        self.verdict.is_some() || self.status.is_some() || self.is_throttled || self.is_timeout
    }

    /// Fills in what this doesn't say from `other`.
    pub(crate) fn or(self, other: &Self) -> Self {
        Self {
            verdict: self.verdict.or(other.verdict),
            status: self.status.or(other.status),
            retry_after: self.retry_after.max(other.retry_after),
            is_throttled: self.is_throttled || other.is_throttled,
            is_timeout: self.is_timeout || other.is_timeout,
            is_refused: self.is_refused || other.is_refused,
            origin: self.origin.or_else(|| other.origin.clone()),
            url: self.url.or(other.url),
            has_cause: self.has_cause || other.has_cause,
            is_unknown: other.is_unknown,
            ends_early: self.ends_early || other.ends_early,
            is_overruled: self.is_overruled || other.is_overruled,
            is_out_of_time: self.is_out_of_time || other.is_out_of_time,
            is_response: self.is_response,
        }
    }
}

impl From<Verdict> for Failure {
    fn from(verdict: Verdict) -> Self {
        Self::new(verdict)
    }
}

impl From<bool> for Failure {
    fn from(is_transient: bool) -> Self {
        Self::new(is_transient)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Permanent {
            "a permanent failure"
        } else {
            "a transient failure"
        })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status {
            Some(status) => write!(f, "HTTP status {status}")?,
            None => f.write_str("a failure")?,
        }
        self.origin.iter().try_for_each(|origin| write!(f, " from {origin}"))
    }
}
