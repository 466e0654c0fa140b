//! The generic shell around `Call`: the attempt's future, its one timer, and the result.

use super::decide::Decision;
use super::start::Step;
use super::{Call, Overrides, Phase, Site};
use crate::__private::Types;
use crate::context::Entered;
use crate::policy::NEVER;
use crate::redact::Text;
use crate::report::Outcome;
use crate::{IdempotencyKey, Interrupted, Verdict, scope};
use std::any::type_name;
use std::marker::PhantomData;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use tokio::task::coop;
use tokio::time::{Instant, Sleep, sleep_until};

/// `Result`, under any alias.
#[diagnostic::on_unimplemented(
    message = "`#[retry]` needs a `Result` to tell failure from success, but this returns `{Self}`",
    label = "return a `Result`, such as `anyhow::Result<{Self}>`"
)]
pub trait Fallible {
    type Ok;
    type Err;

    fn into_result(self) -> Result<Self::Ok, Self::Err>;
    fn from_result(result: Result<Self::Ok, Self::Err>) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T, E> Fallible for Result<T, E> {
    type Ok = T;
    type Err = E;

    #[inline]
    fn into_result(self) -> Self {
        self
    }

    #[inline]
    fn from_result(result: Self) -> Self {
        result
    }
}

pub type Describe<E> = fn(&E, &mut Text);

/// How to judge an error. `built_in` runs beside `when` too, for the status and its Retry-After.
pub struct Errors<E, W, V> {
    pub(crate) built_in: fn(&E) -> Verdict,
    when: Option<W>,
    /// Not a bound on `finish`, where it would report a wrong `when` a second time.
    into_verdict: fn(V) -> Verdict,
}

impl<E, W, V: Into<Verdict>> Errors<E, W, V> {
    pub(crate) fn new(built_in: fn(&E) -> Verdict, when: Option<W>) -> Self {
        Self { built_in, when, into_verdict: V::into }
    }
}

/// How to judge an `Ok` value, which may be a response with an error status.
pub struct Values<T, U> {
    pub(crate) is_error: fn(&T) -> bool,
    pub(crate) judge: fn(&T) -> Verdict,
    pub(crate) describe: Describe<T>,
    pub(crate) until: U,
}

/// How to keep an error during a wait as a `K`, which is uninhabited if `E` is not `Send`.
pub struct Keeper<E, K> {
    pub(crate) keep: Option<Keep<E, K>>,
    pub(crate) restore: fn(K) -> E,
}

type Keep<E, K> = fn(E, Describe<E>) -> Kept<K>;

pub struct Kept<K>(pub(crate) K, pub(crate) Describe<K>);

/// One call, with the error that it returns if the next attempt is refused.
pub struct Retry<'a, K> {
    call: Call<'a>,
    kept: Option<Kept<K>>,
}

impl<'a, K> Retry<'a, K> {
    #[inline]
    #[must_use]
    pub fn new(site: &'static Site, overrides: Option<&'a Overrides<'a>>) -> Self {
        Self { call: Call::new(site, overrides), kept: None }
    }

    /// Waits until the next attempt may start, and runs `body` within its time limit.
    #[inline]
    pub fn attempt<R: Fallible, F: Future<Output = R>>(
        &mut self,
        body: F,
    ) -> Attempt<'_, 'a, K, F, R::Ok, R::Err> {
        Attempt { retry: self, timer: None, body: Some(body), types: PhantomData }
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
        errors: Errors<E, impl Fn(&E) -> V, V>,
        values: Values<T, impl Fn(&T) -> bool>,
        interrupt: impl Fn(Interrupted) -> E,
        describe: Describe<E>,
        keeper: Keeper<E, K>,
    ) -> Option<Result<T, E>> {
        match outcome {
            Some(Ok(value)) => {
                let Values { is_error, judge, describe, until } = values;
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
            Some(Err(error)) => self.fail(error, key, errors, describe, keeper).map(Err),
            None => self.stop_without_result(key, interrupt, keeper).map(Err),
        }
    }

    #[cold]
    #[inline(never)]
    fn fail<E, V>(
        &mut self,
        error: E,
        key: Option<&IdempotencyKey>,
        Errors { built_in, when, into_verdict }: Errors<E, impl Fn(&E) -> V, V>,
        describe: Describe<E>,
        Keeper { keep, .. }: Keeper<E, K>,
    ) -> Option<E> {
        let mut failure = self.call.examine(&|| {
            let verdict = built_in(&error);
            when.as_ref().map_or(verdict, |when| into_verdict(when(&error)))
        });
        failure.evidence.is_unclassified &= when.is_none();
        match self.call.decide(&failure, key, &|text| describe(&error, text), keep.is_some()) {
            Decision::Stop => return Some(error),
            Decision::Retry { may_keep } => {
                self.kept = keep.filter(|_| may_keep).map(|keep| keep(error, describe));
            }
        }
        None
    }

    #[cold]
    #[inline(never)]
    fn stop_without_result<E>(
        &mut self,
        key: Option<&IdempotencyKey>,
        interrupt: impl Fn(Interrupted) -> E,
        Keeper { restore, .. }: Keeper<E, K>,
    ) -> Option<E> {
        let interrupted = self.call.decide_without_result(key)?;
        Some(self.kept.take().map_or_else(|| interrupt(interrupted), |kept| restore(kept.0)))
    }

    #[cold]
    #[inline(never)]
    fn poll_retry(&mut self, timer: Pin<&mut Option<Sleep>>, cx: &mut Context<'_>) -> Poll<()> {
        ready!(self.call.poll_wait(timer, cx));
        if let Some(Kept(error, describe)) = self.kept.as_ref().filter(|_| !self.call.site.is_keyed)
        {
            let text = self.call.redact(None, &|text| describe(error, text));
            self.call.frame.notes().last_failure = Some(text);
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
        judge: &dyn Fn() -> Verdict,
        describe: &dyn Fn(&mut Text),
    ) -> bool {
        let mut failure = self.examine(judge);
        if !is_ready && failure.outcome == Outcome::Permanent {
            failure.outcome = Outcome::NotReady;
        }
        matches!(self.decide(&failure, key, describe, false), Decision::Stop)
    }

    fn poll_wait(&mut self, mut timer: Pin<&mut Option<Sleep>>, cx: &mut Context<'_>) -> Poll<()> {
        if timer.is_none() && scope::read(|scope| scope.skips_waits) {
            // Other tasks still get a turn, as they would during the wait.
            timer.set(Some(sleep_until(Instant::now())));
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        while let Phase::Waiting(after) = self.phase
            && let Step::WaitUntil(time) = self.start_retry(after, cx.waker())
        {
            timer.set(Some(sleep_until(time)));
            ready!(poll_timer(timer.as_mut(), cx));
        }
        timer.set(None);
        Poll::Ready(())
    }

    /// Whether the attempt's time is up. The timer is made here, so a ready body needs none.
    #[inline(never)]
    fn is_cut(&mut self, mut timer: Pin<&mut Option<Sleep>>, cx: &mut Context<'_>) -> bool {
        if timer.is_none() {
            let end = self.settings().attempt_end(self.frame.number, self.began);
            if end == NEVER {
                return false;
            }
            timer.set(Some(sleep_until(self.instant(end))));
        }
        let is_cut = poll_timer(timer, cx).is_ready();
        if is_cut {
            self.phase = Phase::Cut;
        }
        is_cut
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
    pub struct Attempt<'r, 'a, K, F, T, E> {
        retry: &'r mut Retry<'a, K>,
        #[pin]
        timer: Option<Sleep>,
        #[pin]
        body: Option<F>,
        types: PhantomData<fn() -> (T, E)>,
    }
}

impl<K, F, T, E> Future for Attempt<'_, '_, K, F, T, E>
where
    F: Future<Output: Fallible<Ok = T, Err = E>>,
{
    type Output = (Option<Result<T, E>>, Types<T, E>, fn(Result<T, E>) -> F::Output);

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let ready = |outcome| -> Poll<Self::Output> {
            Poll::Ready((outcome, Types::NEW, Fallible::from_result))
        };
        match this.retry.call.phase {
            Phase::New => this.retry.call.start_first(type_name::<F>()),
            Phase::Waiting(_) => ready!(this.retry.poll_retry(this.timer.as_mut(), cx)),
            _ => {}
        }
        let call = &mut this.retry.call;
        if let (Phase::Running, Some(body)) = (call.phase, this.body.as_mut().as_pin_mut()) {
            let entered = Entered::new(&mut call.frame);
            if let Poll::Ready(result) = body.poll(cx) {
                return ready(Some(result.into_result()));
            }
            drop(entered);
            if !call.is_cut(this.timer, cx) {
                return Poll::Pending;
            }
            // Inner calls report their retries as they are dropped.
            let _entered = Entered::new(&mut call.frame);
            this.body.set(None);
        }
        ready(None)
    }
}
