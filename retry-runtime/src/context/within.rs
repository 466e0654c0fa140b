//! Time limits that come from around a call, and what else a program sets for many calls at once.

use super::scope::{self, Scope};
use crate::engine::Bound;
use crate::platform::Clock;
use crate::values::time::Instant;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

static ARE_RETRIES_ENABLED: AtomicBool = AtomicBool::new(true);

/// What one `within` has set.
#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    started: Instant,
    length: Duration,
    clock: Clock,
    is_callers: bool,
}

impl Deadline {
    pub fn new(length: Duration, clock: Clock, is_callers: bool) -> Self {
        Self { started: clock.now(), length, clock, is_callers }
    }

    pub fn bound(&self) -> Bound {
        let left = self.length.saturating_sub(self.clock.now() - self.started);
        Bound { left, length: self.length, is_callers: self.is_callers }
    }

    /// How long after `start` it ends. On its own clock that needs no look at the time.
    fn after(&self, start: Instant, clock: Clock) -> Duration {
        if clock == self.clock {
            self.length.saturating_add(self.started - start).saturating_sub(start - self.started)
        } else {
            self.bound().left.saturating_add(clock.now() - start)
        }
    }

    /// It can only shorten the time that `scope` has.
    pub fn apply(self, scope: &mut Scope) {
        if scope.deadline.is_none_or(|outer| self.bound().left < outer.bound().left) {
            scope.deadline = Some(self);
        }
    }
}

/// The time that the innermost `within` leaves.
#[inline]
pub(crate) fn bound() -> Option<Bound> {
    scope::read(|scope| scope.deadline.as_ref().map(Deadline::bound))
}

/// How long after `start` the innermost `within` ends.
pub(crate) fn end_after(start: Instant, clock: Clock) -> Option<Duration> {
    scope::read(|scope| scope.deadline.map(|deadline| deadline.after(start, clock)))
}

/// Ends every retried call in `future` within `time` from now, each with its own error.
///
/// It cuts nothing else, so a fallback after such a call still runs. No backoff is longer than half of
/// the time left, and once that is up no attempt starts.
///
/// ```
/// use retry_runtime::{retry, within};
/// use std::time::Duration;
///
/// #[retry(idempotent)]
/// async fn greeting() -> std::io::Result<String> {
///     std::future::pending().await
/// }
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let page = within(Duration::from_millis(300), async { greeting().await.unwrap_or("Hello".into()) });
/// assert_eq!(page.await, "Hello");
/// # }
/// ```
pub fn within<F: IntoFuture>(time: Duration, future: F) -> impl Future<Output = F::Output> {
    let deadline = Deadline::new(time, Clock::Async, false);
    scope::run(future, move |scope| deadline.apply(scope), |output, _| output)
}

/// [`within`] for blocking code, where an attempt that is running can't be cut.
///
/// ```
/// use retry_runtime::{retry, within_blocking};
/// use std::{io, time::Duration};
///
/// #[retry(idempotent)]
/// fn lock() -> io::Result<()> {
///     Err(io::ErrorKind::WouldBlock.into())
/// }
///
/// assert!(within_blocking(Duration::from_millis(20), lock).is_err());
/// ```
pub fn within_blocking<R>(time: Duration, work: impl FnOnce() -> R) -> R {
    let deadline = Deadline::new(time, Clock::System, false);
    scope::run_blocking(work, |scope| deadline.apply(scope), |output, _| output)
}

/// Carries the [`within`], the [`report`](crate::report) and the test wrappers around this code into a
/// future that is to be spawned. An enclosing retried call still doesn't see it.
///
/// ```
/// use retry_runtime::{inherit, time_left, within};
/// use std::time::Duration;
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let time = Duration::from_secs(2);
/// let task = within(time, async { tokio::spawn(inherit(async { time_left() })).await });
/// assert_eq!(task.await.unwrap(), Some(time));
/// # }
/// ```
pub fn inherit<F: IntoFuture>(future: F) -> impl Future<Output = F::Output> {
    // A task that outlives a read-only helper is no part of its claim.
    let outer = Scope { is_read_only: false, ..scope::read(Scope::clone) };
    scope::run(future, move |scope| scope.clone_from(&outer), |output, _| output)
}

/// Turns the retries of the whole process off or on, as in an incident.
///
/// While they are off no failure is retried, by calls under way either. Polling with `until` goes on.
///
/// ```
/// use retry_runtime::{Stop, report_blocking, retry, set_retries_enabled};
///
/// #[retry(idempotent)]
/// fn ping() -> std::io::Result<()> {
///     Err(std::io::ErrorKind::TimedOut.into())
/// }
///
/// set_retries_enabled(false);
/// assert_eq!(report_blocking(ping).1.stop(), Some(Stop::Disabled));
/// ```
pub fn set_retries_enabled(are_enabled: bool) {
    ARE_RETRIES_ENABLED.store(are_enabled, Relaxed);
}

pub(crate) fn are_retries_enabled() -> bool {
    ARE_RETRIES_ENABLED.load(Relaxed)
}
