//! Tells a hook that gives a future from one that gives its result. See `probes` and `pass`.
//!
//! Only the first is awaited, so that the second leaves a future `Send` whatever its error is.

use super::probes::levels;
use crate::drivers::hook::HookResult;
use crate::drivers::results::ResultTypes;
use std::future::Pending;

levels!(<R> Hooked, Returned);

/// The arm that awaits, which the borrow checker finds dead for a hook without a future.
pub struct Taken;
pub struct NeverTaken;

impl<R> Hooked<R> {
    pub fn of(value: R) -> (Self, R) {
        (Self::NEW, value)
    }
}

impl<R: Future> Hooked<R> {
    pub fn split<T, E>(
        &self,
        _: &ResultTypes<T, E>,
        future: R,
    ) -> Result<Result<(), E>, (Taken, R)> {
        Err((Taken, future))
    }
}

impl<R> Returned<R> {
    #[expect(clippy::unnecessary_wraps, reason = "the same form as for a future")]
    pub fn split<T, E>(
        &self,
        _: &ResultTypes<T, E>,
        result: R,
    ) -> Result<Result<(), E>, (NeverTaken, Pending<()>)>
    where
        R: HookResult<E>,
    {
        Ok(result.into_result())
    }
}

impl Taken {
    pub fn enter(self) {}
}

impl NeverTaken {
    pub fn enter(self) -> ! {
        unreachable!("it is never made")
    }
}
