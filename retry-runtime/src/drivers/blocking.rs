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

impl<K> Retry<'_, K> {
    /// Waits until the next attempt may start, and makes it. See `attempt`.
    #[inline]
    pub fn attempt_blocking<R: Fallible, F: FnOnce() -> R>(
        &mut self,
        body: F,
        can_interrupt: fn(ResultTypes<R::Ok, R::Err>) -> bool,
        mut signal: impl Signal,
    ) -> Attempted<R::Ok, R::Err, R> {
        self.call.options.body_type = type_name::<F>;
        self.call.state.can_interrupt = can_interrupt(ResultTypes(PhantomData));
        if self.call.state.phase == Phase::New {
            self.call.admit_first();
        } else {
            self.call.block(self.kept.is_some(), &mut |is_ready, cx| signal.watch(is_ready, cx));
            self.end_wait();
        }
        let call = &mut self.call;
        // Set in place, which saves a large result a move.
        let mut result = None;
        if call.state.phase == Phase::Running {
            call.run(|| result = Some(body().into_result()));
        }
        signal.watch(&mut call.state.is_stopped, &mut Context::from_waker(Waker::noop()));
        (result, ResultTypes(PhantomData), Fallible::from_result)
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
