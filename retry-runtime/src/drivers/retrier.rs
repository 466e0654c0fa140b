//! The driver that is stepped by hand.

use super::call::{Call, Phase};
use super::options::{OwnedOverrides, Site, Source};
use crate::context;
use crate::guards::{Breaker, Budget};
use crate::platform::{self, Clock, Step, Timer};
use crate::values::causes::{AnyError, failure_of};
use crate::values::classify::Classify;
use crate::values::event::{Event, Next, Stop};
use crate::values::failure::Failure;
use crate::values::lock;
use crate::values::policy::{Policy, Settings};
use std::fmt::{self, Display};
use std::future::poll_fn;
use std::mem;
use std::ops::Deref;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};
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
pub struct Retrier {
    overrides: Arc<OwnedOverrides>,
    state: Arc<Mutex<State>>,
}

/// What a retrier shares with its waits. No lock is held while anything sleeps or the user's work runs.
#[derive(Default)]
struct State {
    /// `None` until something fails.
    call: Option<Call<'static>>,
    /// The number of the last attempt that has failed, or was run by `attempt`.
    attempts: u32,
    /// Counts the waits, since only the latest one holds the call's place.
    waits: u64,
    waiter: Option<Waker>,
}

/// The wait after a failure, or the reason to stop. See [`Retrier::failed`].
#[must_use = "nothing waits unless this is awaited"]
pub struct Wait {
    state: Arc<Mutex<State>>,
    number: u64,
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

impl State {
    /// The call within an attempt, which is taken to have begun if none has.
    fn running(&mut self, overrides: &Arc<OwnedOverrides>) -> &mut Call<'static> {
        let call = self.call.get_or_insert_with(|| Call::new(Source::Owned(Arc::clone(overrides))));
        call.can_interrupt = false;
        if call.phase != Phase::Running {
            call.assume_attempt();
            // A stream may be idle for ever, so it must not keep a breaker's probe.
            call.log.release_breaker();
        }
        call
    }

    /// The same for an attempt that ends now, and so asks for its breaker's ticket only now.
    fn ending(&mut self, overrides: &Arc<OwnedOverrides>) -> &mut Call<'static> {
        self.waits += 1;
        self.waiter.take().into_iter().for_each(Waker::wake);
        let call = self.running(overrides);
        if let Some(breaker) = &overrides.breaker {
            call.log.pass_breaker(breaker, call.clock.now());
        }
        call
    }

    /// The call, unless it has gone on since wait `number` was made.
    fn waiting(&mut self, number: u64) -> Option<&mut Call<'static>> {
        self.call.as_mut().filter(|call| self.waits == number && call.phase == Phase::Waiting)
    }

    fn step(&mut self, number: u64, waker: &Waker, clock: Clock) -> Step<Result<(), Stop>> {
        let Some(call) = self.waiting(number) else { return Step::Done(Ok(())) };
        call.clock = clock;
        if let Step::Until(time) = call.admit(waker, true) {
            self.waiter = Some(waker.clone());
            return Step::Until(time);
        }
        call.log.release_breaker();
        let Phase::Refused(stop) = call.phase else { return Step::Done(Ok(())) };
        call.stop(stop);
        Step::Done(Err(stop))
    }
}

impl Retrier {
    /// One whose events have this name. It cuts no attempt, so the policy's `timeout` has no effect.
    pub fn new(name: impl Into<String>, policy: Policy) -> Self {
        static SITE: Site = Site::new("", Settings::DEFAULT, 0);
        let mut overrides = OwnedOverrides::new(&SITE, policy);
        overrides.set_name(name.into());
        Self { overrides: Arc::new(overrides), state: Arc::default() }
    }

    /// Shares a budget with other retriers or functions.
    #[must_use]
    pub fn budget(mut self, budget: Budget) -> Self {
        Arc::make_mut(&mut self.overrides).budget = budget;
        self
    }

    /// Stops retries while this breaker is open, and counts failures towards opening it.
    #[must_use]
    pub fn breaker(mut self, breaker: Breaker) -> Self {
        Arc::make_mut(&mut self.overrides).breaker = Some(breaker);
        self
    }

    /// Judges and logs a failure. Await what it gives, and try again unless that is a [`Stop`].
    pub fn failed<How>(&mut self, error: &impl Retryable<How>) -> Wait {
        let mut state = lock(&self.state);
        let call = state.ending(&self.overrides);
        let failure = call.judge(&|| (error.judge(), None));
        let Event { next, attempt, .. } =
            call.settle(&failure, true, &|text| error.describe(text), false);
        state.attempts = attempt;
        Wait {
            state: Arc::clone(&self.state),
            number: state.waits,
            next,
            timer: Box::pin(Timer::default()),
        }
    }

    /// Says that things work again, so that the count, the backoff and the deadline start anew.
    pub fn reset(&mut self) {
        let mut state = lock(&self.state);
        if state.call.as_ref().is_some_and(|call| call.phase != Phase::Over) {
            let call = state.ending(&self.overrides);
            call.tell_of_success();
            call.phase = Phase::Over;
        }
        state.call = None;
        state.attempts = 0;
    }

    /// How many attempts it has been told of since the last [`reset`](Self::reset), by
    /// [`failed`](Self::failed) or by [`attempt`](Self::attempt).
    ///
    /// ```
    /// use retry_runtime::{Retrier, Verdict, policy};
    ///
    /// let mut retrier = Retrier::new("feed", policy!(max = 2, backoff = none));
    /// while retrier.failed(&Verdict::Transient).block().is_ok() {}
    /// assert_eq!(retrier.attempts(), 3);
    /// ```
    #[must_use]
    pub fn attempts(&self) -> u32 {
        lock(&self.state).attempts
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
            let mut state = lock(&self.state);
            let call = state.running(&self.overrides);
            let info = call.info();
            let (mut log, mut ledger) = (mem::take(&mut call.log), mem::take(&mut call.ledger));
            drop(state);

            let entered = context::enter(&mut log, &mut ledger, info);
            let poll = work.as_mut().poll(cx);
            drop(entered);

            let mut state = lock(&self.state);
            state.attempts = log.number();
            if let Some(call) = &mut state.call {
                call.log = log;
                call.ledger = ledger;
                call.follow_progress();
            }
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
        if let Next::Stop(stop) = self.next {
            return Err(stop);
        }
        platform::block_on_steps(|waker| lock(&self.state).step(self.number, waker, Clock::System))
    }
}

impl Future for Wait {
    type Output = Result<(), Stop>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { state, number, next, timer } = &mut *self;
        if let Next::Stop(stop) = *next {
            return Poll::Ready(Err(stop));
        }
        if let Some(call) = lock(state).waiting(*number) {
            ready!(call.poll_yield(cx));
        }
        timer.as_mut().poll_steps(cx, |waker| lock(state).step(*number, waker, Clock::Async))
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        if let Some(call) = lock(&self.state).waiting(self.number) {
            call.engine.leave_budget();
        }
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
