//! The blocking driver. It parks its thread, and needs no runtime.

use super::call::{Call, Phase};
use super::results::{Attempted, Fallible, ResultTypes};
use super::retry::Retry;
use super::signal::Signal;
use std::any::type_name;
use std::marker::PhantomData;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Instant;

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// The wait before one attempt, and the attempt.
pub struct BlockingAttempt<'r, 'a, K, F, T, E> {
    retry: &'r mut Retry<'a, K>,
    body: F,
    types: PhantomData<fn() -> (T, E)>,
}

impl<'a, K> Retry<'a, K> {
    #[inline]
    #[expect(clippy::type_complexity, reason = "an alias would need all of its parameters")]
    pub fn attempt_blocking<R: Fallible, F: FnOnce() -> R>(
        &mut self,
        body: F,
    ) -> (BlockingAttempt<'_, 'a, K, F, R::Ok, R::Err>, ResultTypes<R::Ok, R::Err>) {
        self.call.options.body_type = type_name::<F>;
        (BlockingAttempt { retry: self, body, types: PhantomData }, ResultTypes(PhantomData))
    }
}

impl<K, R: Fallible<Ok = T, Err = E>, F: FnOnce() -> R, T, E> BlockingAttempt<'_, '_, K, F, T, E> {
    /// Waits until the attempt may start, and makes it.
    #[inline]
    pub fn under<S: Signal>(self, can_interrupt: bool, mut signal: S) -> Attempted<T, E, R> {
        let Self { retry, body, .. } = self;
        retry.call.state.can_interrupt = can_interrupt;
        if retry.call.state.phase == Phase::New {
            retry.call.admit_first();
        } else {
            retry.call.block(retry.kept.is_some(), &mut |is_ready, cx| signal.watch(is_ready, cx));
            retry.end_wait();
        }
        let call = &mut retry.call;
        let result = (call.state.phase == Phase::Running).then(|| call.run(body).0.into_result());
        signal.watch(&mut call.state.is_stopped, &mut Context::from_waker(Waker::noop()));
        (result, Fallible::from_result)
    }
}

impl Call<'_> {
    #[cold]
    pub(super) fn block(
        &mut self,
        has_result: bool,
        watch: &mut dyn FnMut(&mut bool, &mut Context<'_>),
    ) {
        if std::mem::take(&mut self.state.must_yield) {
            thread::yield_now();
        }
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        loop {
            watch(&mut self.state.is_stopped, &mut Context::from_waker(&waker));
            let Some(time) = self.admit(&waker, has_result) else { return };
            thread::park_timeout(time.saturating_duration_since(Instant::now()));
        }
    }
}
