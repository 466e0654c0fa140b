//! The driver that is stepped by hand.

#![expect(clippy::redundant_closure_for_method_calls, reason = "a `Call` of any lifetime")]

use super::call::{Call, Phase, State};
use super::site::{Options, Overrides, Site};
use super::timer::Timer;
use crate::ambient::clock::Clock;
use crate::guards::{Breaker, Budget};
use crate::values::causes::{AnyError, failure_of};
use crate::values::classify::Classify;
use crate::values::event::{Next, Stop};
use crate::values::failure::Failure;
use crate::values::lock;
use crate::values::policy::{Policy, Settings};
use std::fmt::{self, Display};
use std::future::poll_fn;
use std::ops::Deref;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

/// The decisions of `#[retry]`, for a loop of your own, such as one over a stream.
///
/// Tell it of each failure, and [`reset`](Self::reset) it once things work. The deadline counts
/// from the first failure after that. It makes no claim about writes: what is run again is yours
/// to choose.
///
/// ```
/// use retry_runtime::{Retrier, Stop, policy};
/// use std::io;
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() -> Result<(), Stop> {
/// let mut retrier = Retrier::new("feed", policy!(max = 1));
/// let lost = || Err(io::Error::from(io::ErrorKind::ConnectionReset));
/// for message in [lost(), Ok("hello"), lost(), Ok("again")] {
///     match message {
///         Ok(_) => retrier.reset(),
///         Err(error) => retrier.failed(&error).await?,
///     }
/// }
/// # Ok(()) }
/// ```
pub struct Retrier(Arc<Mutex<Stepped>>);

struct Stepped {
    name: String,
    policy: Policy,
    budget: Budget,
    breaker: Option<Breaker>,
    /// `None` until something fails.
    state: Option<State>,
}

/// The wait after a failure, or the reason to stop. See [`Retrier::failed`].
#[must_use = "nothing waits unless this is awaited"]
pub struct Wait {
    retrier: Arc<Mutex<Stepped>>,
    next: Next,
    timer: Pin<Box<Timer>>,
}

/// What [`Retrier::failed`] takes: a [`Classify`] type, or anyhow's, eyre's or a boxed error.
///
/// For any other error, give it a [`Verdict`](crate::Verdict). `How` is always inferred.
pub trait Retryable<How>: sealed::Judged<How> {}

impl<How, E: sealed::Judged<How>> Retryable<How> for E {}

mod sealed {
    use super::{AnyError, Classify, Deref, Display, Failure, failure_of};
    use crate::telemetry::redact::Text;

    pub trait Judged<How> {
        fn judge(&self) -> Failure;
        fn describe(&self, text: &mut Text);
    }

    pub struct Directly;
    pub struct ByCauses;

    impl<E: Classify + Display> Judged<Directly> for E {
        fn judge(&self) -> Failure {
            self.failure()
        }

        fn describe(&self, text: &mut Text) {
            text.push(self);
        }
    }

    impl<E: Deref<Target: AnyError>> Judged<ByCauses> for E {
        fn judge(&self) -> Failure {
            failure_of(self.erased())
        }

        fn describe(&self, text: &mut Text) {
            text.push_error(self.erased());
        }
    }
}

impl Stepped {
    fn step<R>(&mut self, step: impl FnOnce(&mut Call<'_>) -> R) -> R {
        static SITE: Site = Site::new("", Settings::DEFAULT, 0);
        let Self { name, policy, budget, breaker, state } = self;
        let overrides = Overrides {
            policy: Some(policy),
            budget: Some(budget),
            breaker: breaker.as_ref(),
            name: Some(name),
            key: None,
        };
        let options = Options { site: &SITE, overrides: Some(&overrides), body_type: || "" };
        let mut call =
            Call { options, state: state.take().unwrap_or_else(|| State::new(Clock::Tokio)) };
        let result = step(&mut call);
        *state = Some(std::mem::replace(&mut call.state, State::new(Clock::Tokio)));
        call.state.phase = Phase::Over;
        result
    }

    /// The same within an attempt, which is taken to have begun if none has.
    fn in_attempt<R>(&mut self, step: impl FnOnce(&mut Call<'_>) -> R) -> R {
        self.step(|call| {
            if call.state.phase != Phase::Running {
                call.assume_attempt();
            }
            step(call)
        })
    }
}

impl Drop for Stepped {
    fn drop(&mut self) {
        if self.state.as_ref().is_some_and(|state| state.phase != Phase::Over) {
            self.step(|call| call.abandon());
        }
    }
}

impl Retrier {
    /// One whose events have this name. It cuts no attempt, so the policy's `timeout` has no effect.
    pub fn new(name: impl Into<String>, policy: Policy) -> Self {
        let stepped = Stepped {
            name: name.into(),
            policy,
            budget: Budget::new(),
            breaker: None,
            state: None,
        };
        Self(Arc::new(Mutex::new(stepped)))
    }

    /// Shares a budget with other retriers or functions.
    #[must_use]
    pub fn budget(self, budget: Budget) -> Self {
        lock(&self.0).budget = budget;
        self
    }

    /// Stops retries while this breaker is open, and counts failures towards opening it.
    #[must_use]
    pub fn breaker(self, breaker: Breaker) -> Self {
        lock(&self.0).breaker = Some(breaker);
        self
    }

    /// Judges and logs a failure. Await what it gives, and try again unless that is a [`Stop`].
    pub fn failed<How>(&mut self, error: &impl Retryable<How>) -> Wait {
        let next = lock(&self.0).in_attempt(|call| {
            let failure = call.judge(&|| (error.judge(), None));
            call.settle(&failure, true, &|text| error.describe(text), false).next
        });
        Wait { retrier: Arc::clone(&self.0), next, timer: Box::pin(Timer::unset()) }
    }

    /// Says that things work again, so that the count, the backoff and the deadline start anew.
    pub fn reset(&mut self) {
        let mut stepped = lock(&self.0);
        if stepped.state.as_ref().is_some_and(|state| state.phase != Phase::Over) {
            stepped.in_attempt(|call| call.succeed());
        }
        stepped.state = None;
    }

    /// Runs `work` as the attempt, as `#[retry]` runs a body, but never cuts it.
    ///
    /// The retrier then sees what [`observe`](crate::observe)d functions send and get, shares its
    /// retries with inner calls, and obeys [`no_retry`](crate::no_retry). The deadline counts from
    /// the start of the first such attempt.
    ///
    /// ```
    /// use retry_runtime::{Policy, Retrier, Stop, Verdict, no_retry};
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() {
    /// let mut retrier = Retrier::new("answer", Policy::DEFAULT);
    /// retrier.attempt(async { no_retry() }).await;
    /// assert_eq!(retrier.failed(&Verdict::Transient).await, Err(Stop::Unrepeatable));
    /// # }
    /// ```
    pub async fn attempt<F: IntoFuture>(&mut self, work: F) -> F::Output {
        let mut work = pin!(work.into_future());
        poll_fn(|cx| {
            // No lock is held while the work runs.
            let mut seen = lock(&self.0).in_attempt(|call| {
                call.before_poll();
                std::mem::take(&mut call.state.seen)
            });
            let entered = lock(&self.0).step(|call| call.enter_apart(&mut seen, None));
            let poll = work.as_mut().poll(cx);
            drop(entered);
            lock(&self.0).step(|call| {
                call.state.seen = seen;
                call.after_poll();
            });
            poll
        })
        .await
    }
}

impl Wait {
    /// How long the backoff is, or `None` if this is a stop. The budget may hold a retry longer.
    #[must_use]
    pub fn duration(&self) -> Option<Duration> {
        if let Next::Wait(wait) = self.next { Some(wait) } else { None }
    }

    /// Waits by blocking the thread, for code without a runtime.
    ///
    /// # Errors
    ///
    /// If there is to be no retry.
    pub fn block(self) -> Result<(), Stop> {
        wait_by(&self.retrier, self.next, |call| {
            call.state.clock = Clock::System;
            call.block(true, &mut |_, _| {});
            Poll::Ready(())
        })
        .map(drop)
    }
}

fn wait_by(
    retrier: &Mutex<Stepped>,
    next: Next,
    wait: impl FnOnce(&mut Call<'_>) -> Poll<()>,
) -> Result<Poll<()>, Stop> {
    if let Next::Stop(stop) = next {
        return Err(stop);
    }
    let mut stepped = lock(retrier);
    // The retrier may have been reset since.
    if stepped.state.as_ref().is_none_or(|state| state.phase != Phase::Waiting) {
        return Ok(Poll::Ready(()));
    }
    stepped.step(|call| match (wait(call), call.state.phase) {
        (_, Phase::Refused(stop)) => {
            call.stop(stop);
            Err(stop)
        }
        (poll, _) => Ok(poll),
    })
}

impl Future for Wait {
    type Output = Result<(), Stop>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { retrier, next, timer } = &mut *self;
        wait_by(retrier, *next, |call| call.poll_wait(timer.as_mut(), cx, true))?.map(Ok)
    }
}

impl fmt::Debug for Retrier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Retrier").finish_non_exhaustive()
    }
}

impl fmt::Debug for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Wait").field(&self.next).finish()
    }
}
