//! tokio's clock, timer and tasks. Outside a tokio runtime the portable timer stands in.

use super::portable;
use crate::values::fingerprint;
use crate::values::time::Instant;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use tokio::runtime::Handle;
use tokio::task::coop;

pub(super) use tokio::task::{Id as TaskId, try_id as task_id};

#[inline]
pub(super) fn now() -> Instant {
    tokio::time::Instant::now().into_std()
}

pub(super) fn clock_id() -> u64 {
    Handle::try_current().map_or(0, |runtime| fingerprint(runtime.id()))
}

pin_project_lite::pin_project! {
    #[project = Projected]
    pub(super) enum Sleep {
        Tokio { #[pin] sleep: tokio::time::Sleep },
        Portable { sleep: portable::Sleep },
    }
}

impl Sleep {
    #[inline]
    pub fn until(end: Instant) -> Self {
        // A task tells it without the two atomic operations of a handle.
        if task_id().is_some() || Handle::try_current().is_ok() {
            Self::Tokio { sleep: tokio::time::sleep_until(end.into()) }
        } else {
            Self::Portable { sleep: portable::Sleep::until(end) }
        }
    }
}

impl Future for Sleep {
    type Output = ();

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        match self.project() {
            Projected::Tokio { sleep } if coop::has_budget_remaining() => sleep.poll(cx),
            // A busy body uses up the task's cooperative budget, which must not silence its timer.
            Projected::Tokio { sleep } => pin!(coop::unconstrained(sleep)).poll(cx),
            Projected::Portable { sleep } => Pin::new(sleep).poll(cx),
        }
    }
}
