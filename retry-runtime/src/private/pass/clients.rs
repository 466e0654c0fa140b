//! Finds the client behind the receiver of an `execute`, through any pointers and guards.
//!
//! ```text
//! f().__retry_pass().__retry_find(|it| (it.client(), if false { Some(it.get().execute(never())) } else { None }))
//!     .__retry_client().execute(request)
//! ```
//!
//! The call that is never made gives `Reached` unless a wrapper has an `execute` of its own, which
//! must then be the one that is called.

use super::super::probes::levels;
use super::steps::{Original, Passing, Peeking, Unused};
use crate::integrations::watch::{Executor, Reached, Watched};
use std::ops::Deref;

levels!(<T> Direct, Behind1, Behind2, Behind3, NoClient);
levels!(<T> Asking);

/// Stands in code that is never run.
pub fn never<T>() -> T {
    unreachable!("only called under `if false`")
}

/// Stands for a receiver that needs no asking.
pub struct Plain;

impl Plain {
    pub fn execute(self, (): ()) -> Reached {
        Reached
    }
}

impl<T: Executor> Direct<T> {
    pub fn client(&self) -> fn(&T) -> T::Client {
        T::client
    }

    pub fn get(&self) -> Plain {
        Plain
    }
}

impl<T: Deref<Target = A>, A: Executor> Behind1<T> {
    pub fn client(&self) -> fn(&T) -> A::Client {
        |wrapper| A::client(wrapper)
    }

    pub fn get(&self) -> T {
        never()
    }
}

impl<T: Deref<Target: Deref<Target = A>>, A: Executor> Behind2<T> {
    pub fn client(&self) -> fn(&T) -> A::Client {
        |wrapper| A::client(wrapper)
    }

    pub fn get(&self) -> T {
        never()
    }
}

impl<T: Deref<Target: Deref<Target: Deref<Target = A>>>, A: Executor> Behind3<T> {
    pub fn client(&self) -> fn(&T) -> A::Client {
        |wrapper| A::client(wrapper)
    }

    pub fn get(&self) -> T {
        never()
    }
}

impl<T> NoClient<T> {
    pub fn client(&self) {}

    pub fn get(&self) -> Plain {
        Plain
    }
}

/// A receiver, how to get its client, and what its `execute` gives.
pub struct Found<T, C, R>(T, (C, Option<R>));

impl<T> Passing<T> {
    pub fn __retry_find<C, R>(
        self,
        ask: impl FnOnce(Direct<T>) -> (C, Option<R>),
    ) -> Found<T, C, R> {
        Found(self.0, ask(Direct::NEW))
    }
}

impl<'a, T: ?Sized> Peeking<'a, T> {
    pub fn __retry_find<C, R>(
        self,
        ask: impl FnOnce(Direct<&'a T>) -> (C, Option<R>),
    ) -> Found<&'a T, C, R> {
        Passing(self.0).__retry_find(ask)
    }
}

/// With only the receiver's type.
impl<T> Asking<T> {
    pub fn __retry_find<C, R>(
        self,
        ask: impl FnOnce(Direct<T>) -> (C, Option<R>),
    ) -> Found<Self, C, R> {
        Found(self, ask(Direct::NEW))
    }
}

impl<T, C> Found<Asking<T>, fn(&T) -> C, Reached> {
    #[expect(clippy::unnecessary_wraps, reason = "the same form as for other types")]
    pub fn __retry_arm(self) -> Result<Original, Unused> {
        Ok(Original)
    }
}

impl<T, C> Found<T, fn(&T) -> C, Reached> {
    pub fn __retry_client(self) -> Watched<C> {
        let Self(receiver, (client, _)) = self;
        Watched(client(&receiver))
    }

    #[expect(clippy::unnecessary_wraps, reason = "the same form as for other types")]
    pub fn __retry_choice(self) -> Result<Watched<C>, Unused> {
        Ok(self.__retry_client())
    }
}

/// An inherent method comes first, so this is for any other receiver.
pub trait NotFound<T>: Sized {
    fn __retry_client(self) -> T;

    fn __retry_choice(self) -> Result<Unused, Original> {
        Err(Original)
    }

    fn __retry_arm(self) -> Result<Unused, Original> {
        Err(Original)
    }
}

impl<T, C, R> NotFound<T> for Found<T, C, R> {
    fn __retry_client(self) -> T {
        self.0
    }
}
