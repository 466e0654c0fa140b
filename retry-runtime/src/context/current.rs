//! What a body can ask of the attempt that it runs in.

use std::time::Duration;

/// The attempt that is running. See [`attempt`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attempt {
    /// Its number, from 1.
    pub number: u32,
    /// The time until it is cut, by its own limits or an enclosing call's, if it has any.
    pub time_left: Option<Duration>,
}

/// The innermost attempt that is running, or `None` outside `#[retry]` and in a spawned task.
///
/// ```
/// use retry_runtime::{attempt, retry};
///
/// #[retry(idempotent)]
/// async fn pick(mirrors: &[&'static str]) -> std::io::Result<&'static str> {
///     let number = attempt().map_or(1, |attempt| attempt.number);
///     Ok(mirrors[(number as usize - 1) % mirrors.len()])
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// assert_eq!(pick(&["eu", "us"]).await.unwrap(), "eu");
/// assert_eq!(attempt(), None);
/// # }
/// ```
#[must_use]
pub fn attempt() -> Option<Attempt> {
    let number = super::with_innermost(|frame| frame.log.number())?;
    Some(Attempt { number, time_left: time_left() })
}

/// The time until the running attempt or a [`within`](crate::within) ends, if anything limits it.
///
/// ```
/// assert_eq!(retry_runtime::time_left(), None);
/// ```
#[must_use]
pub fn time_left() -> Option<Duration> {
    let own = super::with_innermost(|frame| frame.bound()).flatten();
    own.into_iter().chain(super::bound()).map(|bound| bound.left).min()
}

/// Says that something has happened which can't be repeated, such as showing output.
///
/// Neither the running attempt nor one that encloses it is retried, after a timeout either, and
/// `may_have_applied` is true. So it can mark a write by a client that isn't seen. Outside any attempt it does nothing.
///
/// ```
/// use retry_runtime::{Stop, no_retry, report, retry};
/// use std::io;
///
/// #[retry(idempotent)]
/// async fn answer() -> io::Result<()> {
///     no_retry();
///     println!("The first word");
///     Err(io::ErrorKind::ConnectionReset.into())
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// assert_eq!(report(answer()).await.1.stop(), Some(Stop::Unrepeatable));
/// # }
/// ```
pub fn no_retry() {
    super::writes::forbid_repeat();
}

/// Says that what the running attempt has done is kept, and that a retry would go on from there.
///
/// The count of attempts, the backoff, the timeout and the deadline start again, and a retry no
/// longer has to repeat the keys used so far. Enclosing calls are not affected.
///
/// ```
/// use retry_runtime::{progress, retry};
/// use std::io;
///
/// #[retry(max = 1, idempotent)]
/// async fn climb(height: &mut u32) -> io::Result<()> {
///     *height += 1;
///     progress();
///     if *height < 20 { Err(io::ErrorKind::ConnectionReset.into()) } else { Ok(()) }
/// }
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// assert!(climb(&mut 0).await.is_ok());
/// # }
/// ```
pub fn progress() {
    super::with_innermost(|frame| {
        frame.call.started = frame.call.clock.now();
        frame.call.limit = frame.call.first_limit;
        frame.go_on();
        frame.log.note_progress(frame.call.started);
        frame.ledger.note_progress();
    });
}
