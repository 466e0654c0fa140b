//! The retry budget.

mod lane;
mod ledger;

use lane::Lanes;
pub(crate) use lane::{Seat, Timing, Turn};
pub(crate) use ledger::PATIENCE;
use std::fmt;
use std::sync::{Arc, OnceLock};
use tokio::time::Instant;

/// Keeps retries from overloading a server, by making them wait. It never holds up a first attempt.
///
/// Each function has one of its own. Pass one as `budget = ..` to share it between the functions
/// that call one server, or to keep one for each host. It has no settings, and clones share it.
///
/// ```
/// use retry_runtime::{Budget, retry};
///
/// #[derive(Clone, Default)]
/// struct Billing {
///     budget: Budget,
/// }
///
/// impl Billing {
///     #[retry(budget = self.budget, idempotent)]
///     async fn invoices(&self) -> std::io::Result<Vec<u64>> {
///         Ok(vec![17])
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// assert_eq!(Billing::default().invoices().await.unwrap(), [17]);
/// # }
/// ```
#[derive(Default)]
pub struct Budget {
    /// Made at the first failure, so that `new` can be `const` and success allocates nothing.
    lanes: OnceLock<Arc<Lanes>>,
}

impl Budget {
    /// A budget, which can be a `static`.
    #[must_use]
    pub const fn new() -> Self {
        Self { lanes: OnceLock::new() }
    }

    /// Whether it wants to hear of answered first attempts. Neither step takes a lock.
    #[inline]
    pub(crate) fn is_short(&self) -> bool {
        self.lanes.get().is_some_and(|lanes| lanes.is_short())
    }

    #[inline]
    pub(crate) fn first_attempt_begun(&self) {
        if let Some(lanes) = self.lanes.get().filter(|lanes| lanes.is_short()) {
            lanes.first_attempt_begun();
        }
    }

    pub(crate) fn first_attempt_answered(&self, timing: Timing) {
        if let Some(lanes) = self.lanes.get() {
            lanes.first_attempt_answered(timing);
        }
    }

    pub(crate) fn join(&self, now: Instant) -> Seat<'_> {
        self.lanes().join(now)
    }

    fn lanes(&self) -> &Arc<Lanes> {
        self.lanes.get_or_init(Arc::default)
    }
}

impl Clone for Budget {
    fn clone(&self) -> Self {
        Self { lanes: Arc::clone(self.lanes()).into() }
    }
}

impl fmt::Debug for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Budget").finish_non_exhaustive()
    }
}
