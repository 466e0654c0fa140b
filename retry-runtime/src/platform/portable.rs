//! The clock and the timer that work under any executor, and in a browser.

use crate::values::time::Instant;
use futures_timer::Delay;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

/// JavaScript's timers fire at once if they are set for more than 24 days.
const LONGEST_DELAY: Duration = Duration::from_secs(24 * 3600);

#[inline]
pub(super) fn now() -> Instant {
    // A page's clock starts at zero, and a call that skips its waits is made older than that.
    const HEAD_START: Duration = Duration::from_secs(1 << 32);
    if cfg!(target_os = "unknown") { Instant::now() + HEAD_START } else { Instant::now() }
}

pub(super) struct Sleep {
    end: Instant,
    delay: Delay,
}

impl Sleep {
    #[cold]
    pub fn until(end: Instant) -> Self {
        Self { end, delay: Delay::new(end.saturating_duration_since(now()).min(LONGEST_DELAY)) }
    }
}

impl Future for Sleep {
    type Output = ();

    /// A delay may end early, since JavaScript's count whole milliseconds.
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        while now() < self.end {
            ready!(Pin::new(&mut self.delay).poll(cx));
            *self = Self::until(self.end);
        }
        Poll::Ready(())
    }
}
