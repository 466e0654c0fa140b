//! The only place that reads the time.

use crate::guards::Breaker;
use crate::values::event::BreakerState;
use crate::values::fingerprint;
use std::time::Instant;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Clock {
    /// A test can pause it.
    Tokio,
    /// For code that blocks its thread.
    System,
}

impl Clock {
    #[inline]
    pub fn now(self) -> Instant {
        match self {
            Self::Tokio => tokio::time::Instant::now().into_std(),
            Self::System => Instant::now(),
        }
    }

    /// Tells the clocks of runtimes apart.
    pub fn id(self) -> u64 {
        let runtime = tokio::runtime::Handle::try_current().ok().filter(|_| self == Self::Tokio);
        fingerprint(runtime.map(|runtime| runtime.id()))
    }
}

impl Breaker {
    /// Its state now.
    #[must_use]
    pub fn state(&self) -> BreakerState {
        self.state_at(Clock::Tokio.now())
    }
}

impl std::fmt::Debug for Breaker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Breaker").field("state", &self.state()).finish_non_exhaustive()
    }
}
