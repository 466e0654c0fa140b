//! Picks behaviour by what a function's own types implement.
//!
//! Rust has no specialization, but method lookup comes close. It skips an inherent method whose
//! `impl` bounds fail, and goes on through `Deref`. So each level below offers a method under
//! weaker bounds than the one before, and generated code gets the first that fits.

use crate::drivers::results::{
    Describe, ErrorJudge, Holds, Interrupt, Kept, ResultStore, ResultTypes, ValueJudge, When,
};
use crate::integrations::watch::{Reply, judge_responses};
use crate::values::causes::{AnyError, failure_below, failure_of};
use crate::values::opinions::Judgement;
use crate::{Classify, Failure, Interrupted, Verdict};
use std::convert::Infallible;
use std::error::Error;
use std::fmt::{Debug, Display};
use std::io;
use std::marker::PhantomData;
use std::ops::Deref;

/// Declares levels, each of which dereferences to the next.
macro_rules! levels {
    (<$($parameter:ident),*> $level:ident) => {
        pub struct $level<$($parameter),*>(std::marker::PhantomData<fn() -> ($($parameter,)*)>);

        impl<$($parameter),*> $level<$($parameter),*> {
            pub const NEW: Self = Self(std::marker::PhantomData);
        }
    };
    (<$($parameter:ident),*> $level:ident, $next:ident $(, $rest:ident)*) => {
        levels!(<$($parameter),*> $level);
        levels!(<$($parameter),*> $next $(, $rest)*);

        impl<$($parameter),*> std::ops::Deref for $level<$($parameter),*> {
            type Target = $next<$($parameter),*>;

            #[inline]
            fn deref(&self) -> &Self::Target {
                &$next(std::marker::PhantomData)
            }
        }
    };
}
pub(crate) use levels;

levels!(<T, E> Erased, Foreign, Opaque, Anything);

impl<T, E> Deref for ResultTypes<T, E> {
    type Target = Erased<T, E>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &Erased(PhantomData)
    }
}

#[diagnostic::on_unimplemented(
    message = "`#[retry]` can't make a `{Self}` when a time limit cuts an attempt",
    label = "this error type can't say that the call was interrupted",
    note = "add `on_interrupt = none` to let attempts run to their end, or `on_interrupt = \
            |interrupted| ..` to make the error",
    note = "for a type of your own, `From` of `retry_runtime::Interrupted`, `reqwest::Error` or \
            `std::io::Error` will do too"
)]
pub trait FromInterrupted: From<Interrupted> {}

// Errors: `Classify`, or the first known cause. With `when`, any type will do.

impl<T, E> ResultTypes<T, E> {
    pub fn when<V: Judgement, W: Fn(&E) -> V>(&self, when: W) -> impl Fn(&E) -> Option<Verdict> {
        move |error| when(error).verdict()
    }
}

impl<T, E: Classify> ResultTypes<T, E> {
    pub fn errors(&self) -> ErrorJudge<'_, E> {
        ErrorJudge { built_in: E::failure, when: None }
    }

    pub fn errors_with<'a>(&self, when: When<'a, E>) -> ErrorJudge<'a, E> {
        ErrorJudge { when: Some(when), ..self.errors() }
    }
}

impl<T, E: Deref<Target: AnyError>> Erased<T, E> {
    pub fn errors(&self) -> ErrorJudge<'_, E> {
        ErrorJudge { built_in: |error| failure_of(error.erased()), when: None }
    }

    pub fn errors_with<'a>(&self, when: When<'a, E>) -> ErrorJudge<'a, E> {
        ErrorJudge { when: Some(when), ..self.errors() }
    }

    pub fn text(&self) -> Describe<E> {
        |error, text| text.push_error(error.erased())
    }
}

impl<T, E: Error> Foreign<T, E> {
    pub fn errors_with<'a>(&self, when: When<'a, E>) -> ErrorJudge<'a, E> {
        ErrorJudge { built_in: |error| failure_below(error), when: Some(when) }
    }
}

impl<T, E> Opaque<T, E> {
    /// Reached only to fail with the message on `Classify`.
    pub fn errors(&self) -> ErrorJudge<'_, E>
    where
        E: Classify,
    {
        ErrorJudge { built_in: E::failure, when: None }
    }

    pub fn errors_with<'a>(&self, when: When<'a, E>) -> ErrorJudge<'a, E> {
        ErrorJudge { built_in: |_| Failure::unknown(), when: Some(when) }
    }
}

// Values: a response is judged by its status.

impl<T, E> ResultTypes<T, E> {
    /// Gives a closure its signature.
    pub fn until<U: Fn(&T) -> bool>(&self, until: U) -> U {
        until
    }
}

impl<'a, T> ValueJudge<'a, T> {
    #[must_use]
    pub fn with(self, until: &'a dyn Fn(&T) -> bool) -> Self {
        Self { until: Some(until), ..self }
    }
}

impl<T: Reply + Classify, E> ResultTypes<T, E> {
    pub fn values(&self) -> ValueJudge<'_, T> {
        judge_responses()
    }
}

#[cfg(feature = "http")]
#[diagnostic::on_unimplemented(
    message = "`#[retry]` can't judge this `{Self}`, so it would take a 503 for a success",
    label = "this response is of another version of reqwest",
    note = "turn on retry-runtime's feature `reqwest-012` for reqwest 0.12, or `reqwest` for 0.13"
)]
pub trait KnownResponse {}

/// Only a response of reqwest can be made from both. Reached only to fail.
#[cfg(feature = "http")]
impl<T: From<http::Response<String>> + From<http::Response<Vec<u8>>>, E> Erased<T, E> {
    pub fn values(&self) -> ValueJudge<'_, T>
    where
        T: KnownResponse,
    {
        (**self).values()
    }
}

impl<T, E> Foreign<T, E> {
    pub fn values(&self) -> ValueJudge<'_, T> {
        ValueJudge::any()
    }
}

// Interruptions: the first conversion that exists. `required_interrupts` fails if there is none.

macro_rules! interrupts {
    ($level:ident, $through:ty) => {
        impl<T, E: From<$through>> $level<T, E> {
            pub fn interrupts(&self) -> Interrupt<'_, E> {
                Some(&|interrupted| <$through>::from(interrupted).into())
            }

            pub fn required_interrupts(&self) -> Interrupt<'_, E> {
                self.interrupts()
            }
        }
    };
}
interrupts!(ResultTypes, Interrupted);
#[cfg(feature = "reqwest")]
interrupts!(Erased, reqwest::Error);
#[cfg(feature = "reqwest-012")]
interrupts!(Foreign, reqwest012::Error);
interrupts!(Opaque, io::Error);

impl<T, E> Anything<T, E> {
    pub fn interrupts(&self) -> Interrupt<'_, E> {
        None
    }

    /// Reached only to fail with the message on `FromInterrupted`.
    #[expect(clippy::unnecessary_wraps, reason = "the same form as for other types")]
    pub fn required_interrupts(&self) -> Interrupt<'_, E>
    where
        E: FromInterrupted,
    {
        Some(&E::from)
    }
}

impl<T, E> ResultTypes<T, E> {
    #[expect(clippy::unnecessary_wraps, reason = "the same form as without `on_interrupt`")]
    pub fn interrupts_with<'a>(
        &self,
        on_interrupt: &'a dyn Fn(Interrupted) -> E,
    ) -> Interrupt<'a, E> {
        Some(on_interrupt)
    }

    pub fn no_interrupts(&self) -> Interrupt<'_, E> {
        None
    }
}

// Stores: as much as can be kept over a wait without making a future `!Send`.

impl<T, E> ResultTypes<T, E> {
    pub fn store_blocking(&self) -> ResultStore<T, E, E> {
        ResultStore::errors()
    }

    pub fn store_all_blocking(&self) -> ResultStore<T, E, Result<T, E>> {
        ResultStore {
            holds: Holds::Everything,
            keep: |result, _| Some(Kept(result, None)),
            restore: |result| result,
        }
    }
}

impl<T: Send, E: Send> ResultTypes<T, E> {
    pub fn store_all(&self) -> ResultStore<T, E, Result<T, E>> {
        self.store_all_blocking()
    }
}

impl<T, E: Send> ResultTypes<T, E> {
    pub fn store(&self) -> ResultStore<T, E, E> {
        self.store_blocking()
    }
}

impl<T, E: Send> Erased<T, E> {
    pub fn store_all(&self) -> ResultStore<T, E, E> {
        ResultTypes(PhantomData).store_blocking()
    }
}

impl<T, E> Foreign<T, E> {
    pub fn store(&self) -> ResultStore<T, E, Infallible> {
        ResultStore { holds: Holds::Nothing, keep: |_, _| None, restore: |never| match never {} }
    }

    pub fn store_all(&self) -> ResultStore<T, E, Infallible> {
        self.store()
    }
}

// Text: the most that the type can say.

impl<T, E: Error> ResultTypes<T, E> {
    pub fn text(&self) -> Describe<E> {
        |error, text| text.push_error(error)
    }
}

impl<T, E: Display> Foreign<T, E> {
    pub fn text(&self) -> Describe<E> {
        |error, text| text.push(error)
    }
}

impl<T, E: Debug> Opaque<T, E> {
    pub fn text(&self) -> Describe<E> {
        |error, text| text.push_name(error)
    }
}

impl<T, E> Anything<T, E> {
    pub fn text(&self) -> Describe<E> {
        |_, text| text.push(&std::any::type_name::<E>())
    }
}
