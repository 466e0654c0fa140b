//! What the calls in one future did.

use crate::context::scope::{self, Scope};
use crate::values::event::{Event, Outcome, Stop};
use crate::values::lock;
use std::sync::Arc;
use std::time::Duration;

/// Runs `future`, and tells what the `#[retry]` calls in it did.
///
/// ```
/// use retry_runtime::{Stop, report, retry};
/// use std::io;
///
/// #[retry(max = 2, key = order)]
/// async fn charge(order: u64) -> io::Result<()> {
///     println!("POST /charges/{idempotency_key}");
///     Err(io::ErrorKind::ConnectionReset.into())
/// }
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let (result, report) = report(charge(17)).await;
/// assert!(result.is_err());
/// assert_eq!((report.attempts(), report.stop()), (3, Some(Stop::Attempts)));
/// assert!(report.may_have_applied());
/// # }
/// ```
pub fn report<F: IntoFuture>(future: F) -> impl Future<Output = (F::Output, Report)> {
    scope::run(future, begin, finish)
}

/// [`report`] for blocking code.
///
/// ```
/// use retry_runtime::{report_blocking, retry};
///
/// #[retry(idempotent)]
/// fn settings() -> std::io::Result<String> {
///     std::fs::read_to_string("no such file")
/// }
///
/// assert_eq!(report_blocking(settings).1.attempts(), 1);
/// ```
pub fn report_blocking<R>(work: impl FnOnce() -> R) -> (R, Report) {
    scope::run_blocking(work, begin, finish)
}

fn begin(scope: &mut Scope) {
    scope.reports.push(Arc::default());
}

fn finish<R>(output: R, scope: &Scope) -> (R, Report) {
    let record =
        scope.reports.last().map(|record| std::mem::take(&mut *lock(record))).unwrap_or_default();
    let may_have_applied = record.ledger.may_have_applied() == Some(true)
        || record.events.iter().any(|event| event.may_have_applied == Some(true));
    (output, Report { events: record.events, backups: record.backups, may_have_applied })
}

/// The events of every call in one future, nested ones too, but not in tasks that it spawns.
///
/// See [`report`] for an example.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Report {
    events: Vec<Event>,
    backups: Vec<bool>,
    may_have_applied: bool,
}

impl Report {
    /// For each backup that `hedge` sent, whether it won.
    #[must_use]
    pub fn backups(&self) -> &[bool] {
        &self.backups
    }

    /// The events, oldest first.
    #[must_use]
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// How many attempts were made.
    #[must_use]
    pub fn attempts(&self) -> usize {
        self.events.iter().filter(|event| event.outcome != Outcome::NotMade).count()
    }

    /// The waits between attempts.
    #[must_use]
    pub fn waits(&self) -> Vec<Duration> {
        self.events.iter().filter_map(Event::wait).collect()
    }

    /// Why the last call stopped, or `None` if there was none. Of nested calls it is the outermost.
    #[must_use]
    pub fn stop(&self) -> Option<Stop> {
        self.events.last()?.stop()
    }

    /// The last wait that a server asked for.
    #[must_use]
    pub fn retry_after(&self) -> Option<Duration> {
        self.events.iter().rev().find_map(|event| event.retry_after)
    }

    /// Whether a write succeeded, is still under way, or ended in a way that leaves its outcome unknown.
    #[must_use]
    pub fn may_have_applied(&self) -> bool {
        self.may_have_applied
    }
}
