//! The blocking driver. It parks its thread, and needs no runtime.

use super::call::{Call, Phase};
use super::results::{Fallible, Kept, ResultTypes, Returned, returned};
use super::signal::Signal;
use crate::platform;
use std::any::type_name;
use std::marker::PhantomData;
use std::task::{Context, Waker};

/// What `attempt` gives beside the outcome.
type Typed<T, E, R> = (ResultTypes<T, E>, Returned<T, E, R>);

impl Call<'_> {
    /// Waits until the next attempt may start, and makes it. See `attempt`.
    ///
    /// It sets `outcome` in place, which saves a large result its moves.
    #[inline]
    pub fn attempt_blocking<R: Fallible, F: FnOnce() -> R, K>(
        &mut self,
        kept: &mut Option<Kept<K>>,
        outcome: &mut Option<Result<R::Ok, R::Err>>,
        body: F,
        can_interrupt: fn(ResultTypes<R::Ok, R::Err>) -> bool,
        mut signal: impl Signal,
    ) -> Typed<R::Ok, R::Err, R> {
        self.options.body_type = type_name::<F>;
        self.can_interrupt = can_interrupt(ResultTypes(PhantomData));
        if self.phase == Phase::New {
            self.admit_first();
        } else {
            self.block(kept.is_some(), &mut signal);
            self.end_wait(kept);
        }
        if self.phase == Phase::Running {
            *outcome = Some(self.run(body).into_result());
            self.follow_progress();
        }
        signal.watch(&mut self.is_stopped, &mut Context::from_waker(Waker::noop()));
        (ResultTypes(PhantomData), returned)
    }

    /// As a call of its own, it can write its result straight to where that stays.
    #[inline(never)]
    fn run<R>(&mut self, body: impl FnOnce() -> R) -> R {
        self.in_attempt(body)
    }

    #[cold]
    fn block(&mut self, has_result: bool, signal: &mut dyn Signal) {
        platform::block_on_steps(|waker| {
            signal.watch(&mut self.is_stopped, &mut Context::from_waker(waker));
            self.admit(waker, has_result)
        });
    }
}
