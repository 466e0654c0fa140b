//! The async driver: an attempt's future, with the wait before it and the timer that cuts it.

use super::call::{Call, Phase};
use super::results::{Attempted, Fallible, ResultTypes};
use super::retry::Retry;
use super::signal::Signal;
use super::timer::Timer;
use std::any::type_name;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

impl<'a, K> Retry<'a, K> {
    /// Waits until the next attempt may start, and runs `body` within its time limit.
    ///
    /// `can_interrupt` is a function, since only the body tells generated code its types.
    #[inline]
    pub fn attempt<R: Fallible, F: Future<Output = R>, S>(
        &mut self,
        body: F,
        can_interrupt: fn(ResultTypes<R::Ok, R::Err>) -> bool,
        signal: S,
    ) -> AttemptFuture<'_, 'a, K, F, S, R::Ok, R::Err> {
        self.call.options.body_type = type_name::<F>;
        self.call.state.can_interrupt = can_interrupt(ResultTypes(PhantomData));
        AttemptFuture {
            retry: self,
            timer: Timer::unset(),
            body: Some(body),
            signal,
            types: PhantomData,
        }
    }

    #[cold]
    #[inline(never)]
    fn poll_retry(&mut self, timer: Pin<&mut Timer>, cx: &mut Context<'_>) -> Poll<()> {
        ready!(self.call.poll_wait(timer, cx, self.kept.is_some()));
        self.end_wait();
        Poll::Ready(())
    }
}

impl Call<'_> {
    pub(super) fn poll_wait(
        &mut self,
        mut timer: Pin<&mut Timer>,
        cx: &mut Context<'_>,
        has_result: bool,
    ) -> Poll<()> {
        // Other tasks get a turn even if there is no time to wait.
        if std::mem::take(&mut self.state.must_yield) {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        while let Some(time) = self.admit(cx.waker(), has_result) {
            timer.as_mut().set_to(Some(time));
            ready!(timer.as_mut().poll(cx));
        }
        timer.set_to(None);
        Poll::Ready(())
    }

    /// Whether the attempt's time is up. The timer is set here, so a ready body needs none.
    #[inline(never)]
    fn is_cut(
        &mut self,
        mut timer: Pin<&mut Timer>,
        cx: &mut Context<'_>,
        has_moved: bool,
    ) -> bool {
        if has_moved || !timer.is_set() {
            timer.as_mut().set_to(self.cut_at());
        }
        timer.poll(cx).is_ready()
    }
}

pin_project_lite::pin_project! {
    /// The wait before one attempt, and the attempt.
    pub struct AttemptFuture<'r, 'a, K, F, S, T, E> {
        retry: &'r mut Retry<'a, K>,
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
        let ready = |outcome| -> Poll<Self::Output> {
            Poll::Ready((outcome, ResultTypes(PhantomData), Fallible::from_result))
        };
        this.signal.watch(&mut this.retry.call.state.is_stopped, cx);
        match this.retry.call.state.phase {
            Phase::New => this.retry.call.admit_first(),
            Phase::Waiting => ready!(this.retry.poll_retry(this.timer.as_mut(), cx)),
            _ => {}
        }
        let call = &mut this.retry.call;
        if let (Phase::Running, Some(body)) = (call.state.phase, this.body.as_mut().as_pin_mut()) {
            let (poll, has_moved) = call.run(|| body.poll(cx));
            if let Poll::Ready(result) = poll {
                return ready(Some(result.into_result()));
            }
            if !call.is_cut(this.timer, cx, has_moved) {
                return Poll::Pending;
            }
            // Inner calls report their retries as they are dropped.
            call.before_poll();
            call.run_again(|| this.body.set(None));
        }
        ready(None)
    }
}
