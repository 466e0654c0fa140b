//! The async driver: an attempt's future, with the wait before it and the timer that cuts it.

use super::call::{Call, Phase};
use super::results::{Attempted, Fallible, Kept, ResultTypes, returned};
use super::signal::Signal;
use crate::platform::Timer;
use std::any::type_name;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

impl<'a> Call<'a> {
    /// Waits until the next attempt may start, and runs `body` within its time limit.
    ///
    /// `can_interrupt` is a function, since only the body tells generated code its types.
    #[inline]
    pub fn attempt<'r, R: Fallible, F: Future<Output = R>, S, K>(
        &'r mut self,
        kept: &'r mut Option<Kept<K>>,
        body: F,
        can_interrupt: fn(ResultTypes<R::Ok, R::Err>) -> bool,
        signal: S,
    ) -> AttemptFuture<'r, 'a, K, F, S, R::Ok, R::Err> {
        self.attempt_named(kept, body, type_name::<F>, can_interrupt, signal)
    }

    #[inline]
    pub(super) fn attempt_named<'r, R: Fallible, F: Future<Output = R>, S, K>(
        &'r mut self,
        kept: &'r mut Option<Kept<K>>,
        body: F,
        body_type: fn() -> &'static str,
        can_interrupt: fn(ResultTypes<R::Ok, R::Err>) -> bool,
        signal: S,
    ) -> AttemptFuture<'r, 'a, K, F, S, R::Ok, R::Err> {
        self.options.body_type = body_type;
        self.can_interrupt = can_interrupt(ResultTypes(PhantomData));
        let (timer, body) = (Timer::default(), Some(body));
        AttemptFuture { call: self, kept, timer, body, signal, types: PhantomData }
    }

    /// Waits, and then polls `body`. It gives `None` if the attempt is refused or cut, and the
    /// driver must then drop the body [in the attempt](Self::in_attempt).
    #[inline]
    pub(crate) fn poll_attempt<K, R>(
        &mut self,
        kept: &mut Option<Kept<K>>,
        mut timer: Pin<&mut Timer>,
        cx: &mut Context<'_>,
        body: impl FnOnce(&mut Context<'_>) -> Poll<R>,
    ) -> Poll<Option<R>> {
        match self.phase {
            Phase::New => self.admit_first(),
            Phase::Waiting => ready!(self.poll_retry(kept, timer.as_mut(), cx)),
            _ => {}
        }
        if self.phase != Phase::Running {
            return Poll::Ready(None);
        }
        let poll = self.in_attempt(|| body(cx));
        let has_progressed = self.follow_progress();
        match poll {
            Poll::Pending if self.is_cut(timer, cx, has_progressed) => Poll::Ready(None),
            poll => poll.map(Some),
        }
    }

    #[cold]
    #[inline(never)]
    fn poll_retry<K>(
        &mut self,
        kept: &mut Option<Kept<K>>,
        timer: Pin<&mut Timer>,
        cx: &mut Context<'_>,
    ) -> Poll<()> {
        ready!(self.poll_wait(timer, cx, kept.is_some()));
        self.end_wait(kept);
        Poll::Ready(())
    }

    fn poll_wait(
        &mut self,
        timer: Pin<&mut Timer>,
        cx: &mut Context<'_>,
        has_result: bool,
    ) -> Poll<()> {
        ready!(self.poll_yield(cx));
        timer.poll_steps(cx, |waker| self.admit(waker, has_result))
    }

    /// Other tasks get a turn even if there is no time to wait.
    pub(super) fn poll_yield(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if std::mem::take(&mut self.must_yield) {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(())
    }

    /// Whether the attempt's time is up. The timer is set here, so a ready body needs none.
    #[inline(never)]
    fn is_cut(
        &mut self,
        mut timer: Pin<&mut Timer>,
        cx: &mut Context<'_>,
        has_progressed: bool,
    ) -> bool {
        if has_progressed || !timer.is_set() {
            timer.as_mut().set_to(self.cut_at(self.info().limit));
        }
        timer.poll(cx).is_ready()
    }
}

pin_project_lite::pin_project! {
    /// The wait before one attempt, and the attempt.
    pub struct AttemptFuture<'r, 'a, K, F, S, T, E> {
        call: &'r mut Call<'a>,
        kept: &'r mut Option<Kept<K>>,
        #[pin]
        timer: Timer,
        #[pin]
        body: Option<F>,
        signal: S,
        types: PhantomData<fn() -> (T, E)>,
    }
}

impl<K, F, S: Signal, T, E> Future for AttemptFuture<'_, '_, K, F, S, T, E>
where
    F: Future<Output: Fallible<Ok = T, Err = E>>,
{
    type Output = Attempted<T, E, F::Output>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let call = &mut **this.call;
        this.signal.watch(&mut call.is_stopped, cx);
        let body = |cx: &mut Context<'_>| {
            this.body.as_mut().as_pin_mut().expect("polled after it was ready").poll(cx)
        };
        let result = ready!(call.poll_attempt(this.kept, this.timer, cx, body));
        if result.is_none() {
            // Inner calls report their retries as they are dropped.
            call.in_attempt(|| this.body.set(None));
        }
        Poll::Ready((result.map(Fallible::into_result), ResultTypes(PhantomData), returned))
    }
}
