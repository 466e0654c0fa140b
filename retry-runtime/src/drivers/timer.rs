//! The one tokio timer of an async call.

use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Instant;
use tokio::task::coop;
use tokio::time::{Sleep, sleep_until};

pin_project_lite::pin_project! {
    pub(super) struct Timer {
        #[pin]
        sleep: Option<Sleep>,
    }
}

impl Timer {
    #[inline]
    pub fn unset() -> Self {
        Self { sleep: None }
    }

    #[inline]
    pub fn is_set(&self) -> bool {
        self.sleep.is_some()
    }

    #[inline]
    pub fn set_to(self: Pin<&mut Self>, time: Option<Instant>) {
        self.project().sleep.set(time.map(|time| sleep_until(time.into())));
    }

    /// A busy body uses up the task's cooperative budget, which must not silence its timer.
    #[inline]
    pub fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        match self.project().sleep.as_pin_mut() {
            Some(sleep) if coop::has_budget_remaining() => sleep.poll(cx),
            Some(sleep) => pin!(coop::unconstrained(sleep)).poll(cx),
            None => Poll::Pending,
        }
    }
}
