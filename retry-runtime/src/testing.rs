//! Wrappers for tests of code that uses `#[retry]`.
//!
//! Without sockets, `#[tokio::test(start_paused = true)]` is all that a test needs. With them the
//! paused clock fires timeouts falsely, so use these. Each applies to one future and the calls that
//! it makes, but not to tasks that it spawns. They can be nested.
//!
//! ```
//! use retry_runtime::{report, retry, testing};
//! use std::{io, time::Duration};
//!
//! #[retry(jitter = none, idempotent)]
//! async fn refused() -> io::Result<()> {
//!     Err(io::ErrorKind::ConnectionRefused.into())
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! let (_, skipped) = report(testing::skip_waits(refused())).await;
//! assert_eq!(skipped.waits(), [1, 2, 4, 8].map(Duration::from_secs));
//!
//! let (_, once) = report(testing::no_retries(refused())).await;
//! assert_eq!(once.attempts(), 1);
//! # }
//! ```

use crate::context::scope;
use rand::SeedableRng;
use std::sync::{Arc, Mutex};

/// Retries at once. Skipped waits still show in the report and count against the deadline.
///
/// The budget is bypassed, since it works by waiting.
pub fn skip_waits<F: IntoFuture>(future: F) -> impl Future<Output = F::Output> {
    scope::run(future, |scope| scope.skips_waits = true, |output, _| output)
}

/// Makes one attempt for each call, as with `max = 0`.
pub fn no_retries<F: IntoFuture>(future: F) -> impl Future<Output = F::Output> {
    scope::run(future, |scope| scope.forbids_retries = true, |output, _| output)
}

/// Throws away each call's first success, as a lost reply would, so that a test can check a claim.
///
/// The body then runs again after its work was done. A call that may not be repeated keeps its result.
///
/// ```
/// use retry_runtime::{retry, testing};
///
/// #[retry(idempotent)]
/// async fn add(basket: &mut Vec<&'static str>) -> std::io::Result<()> {
///     basket.push("tea");
///     Ok(())
/// }
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let mut basket = Vec::new();
/// testing::lose_replies(add(&mut basket)).await.unwrap();
/// assert_eq!(basket, ["tea", "tea"], "so `add` is not idempotent");
/// # }
/// ```
pub fn lose_replies<F: IntoFuture>(future: F) -> impl Future<Output = F::Output> {
    scope::run(future, |scope| scope.loses_replies = true, |output, _| output)
}

/// Draws the jitter from `seed`, so that a schedule repeats. Random keys stay random.
///
/// ```
/// use retry_runtime::{report, retry, testing};
///
/// #[retry(idempotent)]
/// async fn refused() -> std::io::Result<()> {
///     Err(std::io::ErrorKind::ConnectionRefused.into())
/// }
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let (_, first) = report(testing::seed_jitter(7, refused())).await;
/// let (_, second) = report(testing::seed_jitter(7, refused())).await;
/// assert_eq!(first.waits(), second.waits());
/// # }
/// ```
pub fn seed_jitter<F: IntoFuture>(seed: u64, future: F) -> impl Future<Output = F::Output> {
    scope::run(future, seeded(seed), |output, _| output)
}

fn seeded(seed: u64) -> impl Fn(&mut scope::Scope) {
    move |scope| scope.jitter = Some(Arc::new(Mutex::new(SeedableRng::seed_from_u64(seed))))
}

/// The same wrappers for blocking code.
///
/// ```
/// use retry_runtime::testing::blocking::skip_waits;
/// use retry_runtime::{report_blocking, retry};
///
/// #[retry(idempotent)]
/// fn refused() -> std::io::Result<()> {
///     Err(std::io::ErrorKind::ConnectionRefused.into())
/// }
///
/// assert_eq!(report_blocking(|| skip_waits(refused)).1.attempts(), 5);
/// ```
pub mod blocking {
    use super::{scope, seeded};

    /// See [`skip_waits`](super::skip_waits).
    pub fn skip_waits<R>(work: impl FnOnce() -> R) -> R {
        scope::run_blocking(work, |scope| scope.skips_waits = true, |output, _| output)
    }

    /// See [`no_retries`](super::no_retries).
    pub fn no_retries<R>(work: impl FnOnce() -> R) -> R {
        scope::run_blocking(work, |scope| scope.forbids_retries = true, |output, _| output)
    }

    /// See [`lose_replies`](super::lose_replies).
    pub fn lose_replies<R>(work: impl FnOnce() -> R) -> R {
        scope::run_blocking(work, |scope| scope.loses_replies = true, |output, _| output)
    }

    /// See [`seed_jitter`](super::seed_jitter).
    pub fn seed_jitter<R>(seed: u64, work: impl FnOnce() -> R) -> R {
        scope::run_blocking(work, seeded(seed), |output, _| output)
    }
}
