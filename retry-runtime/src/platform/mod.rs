//! The seam to the executor. Nothing else names its clock, its timer or its tasks.

#[cfg_attr(all(feature = "tokio", not(target_os = "unknown")), path = "with_tokio.rs")]
#[cfg_attr(not(all(feature = "tokio", not(target_os = "unknown"))), path = "without_tokio.rs")]
mod executor;
mod portable;

use crate::values::time::{Instant, SystemTime};
use executor::Sleep;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker, ready};
use std::thread::{self, Thread};
use std::time::Duration;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Clock {
    /// The executor's, which a test can pause.
    Async,
    /// For code that blocks its thread.
    System,
}

impl Clock {
    #[inline]
    pub fn now(self) -> Instant {
        match self {
            Self::Async => executor::now(),
            Self::System => portable::now(),
        }
    }

    /// Tells the clocks of runtimes apart.
    pub fn id(self) -> u64 {
        match self {
            Self::Async => executor::clock_id(),
            Self::System => 0,
        }
    }
}

pub(crate) fn unix_time() -> Option<Duration> {
    SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).ok()
}

/// The task that is running. A `LocalSet` polls other tasks from inside one.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct TaskId(Option<executor::TaskId>);

impl TaskId {
    #[inline]
    pub fn current() -> Self {
        Self(executor::task_id())
    }
}

/// One step of a wait: its result, or when to take the next step unless the waker is woken first.
pub(crate) enum Step<T> {
    Done(T),
    Until(Instant),
}

pin_project_lite::pin_project! {
    /// A timer on the async clock. While it is unset it costs nothing, and is pending.
    #[derive(Default)]
    pub(crate) struct Timer {
        #[pin]
        sleep: Option<Sleep>,
    }
}

impl Timer {
    #[inline]
    pub fn is_set(&self) -> bool {
        self.sleep.is_some()
    }

    #[inline]
    pub fn set_to(self: Pin<&mut Self>, time: Option<Instant>) {
        self.project().sleep.set(time.map(Sleep::until));
    }

    #[inline]
    pub fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Some(sleep) = self.project().sleep.as_pin_mut() else { return Poll::Pending };
        sleep.poll(cx)
    }

    /// Takes the steps of a wait.
    pub fn poll_steps<T>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut step: impl FnMut(&Waker) -> Step<T>,
    ) -> Poll<T> {
        loop {
            match step(cx.waker()) {
                Step::Done(result) => {
                    self.set_to(None);
                    return Poll::Ready(result);
                }
                Step::Until(time) => self.as_mut().set_to(Some(time)),
            }
            ready!(self.as_mut().poll(cx));
        }
    }
}

/// Takes the steps of a wait on the system's clock, and parks the thread between them.
pub(crate) fn block_on_steps<T>(mut step: impl FnMut(&Waker) -> Step<T>) -> T {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    // Other threads get a turn even if there is no time to wait.
    thread::yield_now();
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        match step(&waker) {
            Step::Done(result) => return result,
            Step::Until(time) => {
                thread::park_timeout(time.saturating_duration_since(portable::now()));
            }
        }
    }
}
