//! The only place that reads the time.

use crate::guards::Breaker;
use crate::values::event::BreakerState;
use crate::values::fingerprint;
use std::time::Instant;

/// tokio's time, which a test can pause.
#[inline]
pub(crate) fn now() -> Instant {
    tokio::time::Instant::now().into_std()
}

/// Tells the clocks of runtimes apart.
pub(crate) fn id() -> u64 {
    fingerprint(tokio::runtime::Handle::try_current().ok().map(|runtime| runtime.id()))
}

impl Breaker {
    /// Its state now.
    #[must_use]
    pub fn state(&self) -> BreakerState {
        self.state_at(now())
    }
}

impl std::fmt::Debug for Breaker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Breaker").field("state", &self.state()).finish_non_exhaustive()
    }
}
