//! The async driver: the attempt's future, its one timer, and the result.

use super::call::{Call, Phase};
use super::results::{Describe, ErrorJudge, ErrorStore, Fallible, Kept, ResultTypes, ValueJudge};
use super::site::{Options, Overrides, Site};
use crate::ambient::scope;
use crate::observe::redact::Text;
use crate::values::event::Next;
use crate::values::failure::Failure;
use crate::values::interrupted::Interrupted;
use crate::values::key::IdempotencyKey;
use std::any::type_name;
use std::marker::PhantomData;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use tokio::task::coop;
use tokio::time::{Instant, Sleep, sleep_until};

/// One call, with the error that it returns if the next attempt is refused.
pub struct Retry<'a, K> {
    call: Call<'a>,
    kept: Option<Kept<K>>,
}

impl<'a, K> Retry<'a, K> {
    #[inline]
    #[must_use]
    pub fn new(site: &'static Site, overrides: Option<&'a Overrides<'a>>) -> Self {
        Self { call: Call::new(Options { site, overrides, body_type: || "" }), kept: None }
    }

    /// Waits until the next attempt may start, and runs `body` within its time limit.
    #[inline]
    pub fn attempt<R: Fallible, F: Future<Output = R>>(
        &mut self,
        body: F,
    ) -> AttemptFuture<'_, 'a, K, F, R::Ok, R::Err> {
        self.call.options.body_type = type_name::<F>;
        AttemptFuture { retry: self, timer: None, body: Some(body), types: PhantomData }
    }

    /// Gives the call's result, or `None` to go round again.
    #[inline(always)]
    #[expect(clippy::inline_always, reason = "it folds to one test, and the rest is shared")]
    #[expect(
        clippy::too_many_arguments,
        reason = "a struct would add to each function's compile time"
    )]
    pub fn finish<T, E, V>(
        &mut self,
        outcome: Option<Result<T, E>>,
        key: Option<&IdempotencyKey>,
        errors: ErrorJudge<E, impl Fn(&E) -> V, V>,
        values: ValueJudge<T, impl Fn(&T) -> bool>,
        interrupt: impl Fn(Interrupted) -> E,
        describe: Describe<E>,
        store: ErrorStore<E, K>,
    ) -> Option<Result<T, E>> {
        match outcome {
            Some(Ok(value)) => {
                let ValueJudge { is_error, judge, describe, until } = values;
                let is_ready = until(&value);
                if is_ready && !is_error(&value) {
                    self.call.succeed();
                    return Some(Ok(value));
                }
                let is_over = self
                    .call
                    .reject_value(is_ready, key, &|| judge(&value), &|text| describe(&value, text));
                is_over.then_some(Ok(value))
            }
            Some(Err(error)) => self.fail(error, key, errors, describe, store).map(Err),
            None => self.stop_without_result(key, interrupt, store).map(Err),
        }
    }

    #[cold]
    #[inline(never)]
    fn fail<E, V>(
        &mut self,
        error: E,
        key: Option<&IdempotencyKey>,
        ErrorJudge { built_in, when, into_verdict }: ErrorJudge<E, impl Fn(&E) -> V, V>,
        describe: Describe<E>,
        ErrorStore { keep, .. }: ErrorStore<E, K>,
    ) -> Option<E> {
        let overrule = || when.as_ref().map(|when| into_verdict(when(&error)));
        let failure = self.call.judge(&|| (built_in(&error), overrule()));
        // A response would hold its connection.
        let keep = keep.filter(|_| !failure.is_response);
        match self.call.settle(&failure, true, key, &|text| describe(&error, text), keep.is_some())
        {
            Next::Stop(_) => return Some(error),
            Next::Wait(_) => self.kept = keep.map(|keep| keep(error, describe)),
        }
        None
    }

    #[cold]
    #[inline(never)]
    fn stop_without_result<E>(
        &mut self,
        key: Option<&IdempotencyKey>,
        interrupt: impl Fn(Interrupted) -> E,
        ErrorStore { restore, .. }: ErrorStore<E, K>,
    ) -> Option<E> {
        let interrupted = self.call.settle_without_result(key)?;
        Some(self.kept.take().map_or_else(|| interrupt(interrupted), |kept| restore(kept.0)))
    }

    #[cold]
    #[inline(never)]
    fn poll_retry(&mut self, timer: Pin<&mut Option<Sleep>>, cx: &mut Context<'_>) -> Poll<()> {
        ready!(self.call.poll_wait(timer, cx));
        if let Some(Kept(error, describe)) =
            self.kept.as_ref().filter(|_| !self.call.options.is_keyed())
        {
            let text = self.call.redact(None, &|text| describe(error, text));
            self.call.seen.notes().last_failure = Some(text);
        }
        // The error may hold something that the next attempt needs, such as a permit.
        self.kept.take_if(|_| self.call.phase == Phase::Running);
        Poll::Ready(())
    }
}

impl Call<'_> {
    /// Decides after an `Ok` value that has an error status or fails `until`. True to return it.
    #[cold]
    fn reject_value(
        &mut self,
        is_ready: bool,
        key: Option<&IdempotencyKey>,
        judge: &dyn Fn() -> Failure,
        describe: &dyn Fn(&mut Text),
    ) -> bool {
        let failure = self.judge(&|| (judge(), None));
        matches!(self.settle(&failure, is_ready, key, describe, false), Next::Stop(_))
    }

    fn poll_wait(&mut self, mut timer: Pin<&mut Option<Sleep>>, cx: &mut Context<'_>) -> Poll<()> {
        if timer.is_none() && scope::read(|scope| scope.skips_waits) {
            // Other tasks still get a turn, as they would during the wait.
            timer.set(Some(sleep_until(Instant::now())));
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        while let Some(time) = self.admit(cx.waker()) {
            timer.set(Some(sleep_until(time.into())));
            ready!(poll_timer(timer.as_mut(), cx));
        }
        timer.set(None);
        Poll::Ready(())
    }

    /// Whether the attempt's time is up. The timer is made here, so a ready body needs none.
    #[inline(never)]
    fn is_cut(&mut self, mut timer: Pin<&mut Option<Sleep>>, cx: &mut Context<'_>) -> bool {
        if timer.is_none() {
            timer.set(self.cut_at().map(|time| sleep_until(time.into())));
        }
        poll_timer(timer, cx).is_ready()
    }
}

/// A busy body uses up the task's cooperative budget, which must not silence its timer.
#[inline]
fn poll_timer(timer: Pin<&mut Option<Sleep>>, cx: &mut Context<'_>) -> Poll<()> {
    match timer.as_pin_mut() {
        Some(timer) if coop::has_budget_remaining() => timer.poll(cx),
        Some(timer) => pin!(coop::unconstrained(timer)).poll(cx),
        None => Poll::Pending,
    }
}

pin_project_lite::pin_project! {
    /// The wait before one attempt, and the attempt. It gives `None` if that is cut or refused.
    pub struct AttemptFuture<'r, 'a, K, F, T, E> {
        retry: &'r mut Retry<'a, K>,
        #[pin]
        timer: Option<Sleep>,
        #[pin]
        body: Option<F>,
        types: PhantomData<fn() -> (T, E)>,
    }
}

impl<K, F, T, E> Future for AttemptFuture<'_, '_, K, F, T, E>
where
    F: Future<Output: Fallible<Ok = T, Err = E>>,
{
    type Output = (Option<Result<T, E>>, ResultTypes<T, E>, fn(Result<T, E>) -> F::Output);

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let ready = |outcome| -> Poll<Self::Output> {
            Poll::Ready((outcome, ResultTypes(PhantomData), Fallible::from_result))
        };
        match this.retry.call.phase {
            Phase::New => this.retry.call.admit_first(),
            Phase::Waiting => ready!(this.retry.poll_retry(this.timer.as_mut(), cx)),
            _ => {}
        }
        let call = &mut this.retry.call;
        if let (Phase::Running, Some(body)) = (call.phase, this.body.as_mut().as_pin_mut()) {
            let entered = call.resume();
            if let Poll::Ready(result) = body.poll(cx) {
                return ready(Some(result.into_result()));
            }
            drop(entered);
            if !call.is_cut(this.timer, cx) {
                return Poll::Pending;
            }
            // Inner calls report their retries as they are dropped.
            let _entered = call.resume();
            this.body.set(None);
        }
        ready(None)
    }
}
