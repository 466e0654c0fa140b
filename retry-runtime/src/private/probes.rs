//! Picks behaviour by what a function's own types implement.
//!
//! Rust has no specialization, but method lookup comes close. It skips an inherent method whose
//! `impl` bounds fail, and goes on through `Deref`. So each level below offers a method under
//! weaker bounds than the one before, and generated code gets the first that fits.

use crate::drivers::results::{
    Describe, ErrorJudge, Holds, Kept, ResultStore, ResultTypes, ValueJudge,
};
use crate::integrations::watch::Reply;
use crate::values::causes::{AnyError, failure_below, failure_of};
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
pub(super) use levels;

levels!(<T, E> Erased, Foreign, Opaque, Anything);

impl<T, E> Deref for ResultTypes<T, E> {
    type Target = Erased<T, E>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &Erased(PhantomData)
    }
}

type BuiltIn<E> = ErrorJudge<E, fn(&E) -> Verdict, Verdict>;

#[diagnostic::on_unimplemented(
    message = "`when` must give a `bool` or a `Verdict`, not `{Self}`",
    label = "give `true` to retry"
)]
pub trait Judgement: Into<Verdict> {}

#[diagnostic::do_not_recommend]
impl Judgement for bool {}

#[diagnostic::do_not_recommend]
impl Judgement for Verdict {}

#[diagnostic::on_unimplemented(
    message = "`#[retry]` can't make a `{Self}` when a time limit cuts an attempt",
    label = "this error type can't say that the call was interrupted",
    note = "add `on_interrupt = none` to let attempts run to their end, or `on_interrupt = \
            |interrupted| ..` to make the error",
    note = "for a type of your own, `From` of `retry_runtime::Interrupted`, `reqwest::Error` or \
            `std::io::Error` will do too"
)]
pub trait FromInterrupted: From<Interrupted> {}

// Errors: `Classify`, or the first known cause.

impl<T, E: Classify> ResultTypes<T, E> {
    pub fn errors(&self) -> BuiltIn<E> {
        ErrorJudge::new(E::failure, None)
    }

    pub fn errors_with<V: Judgement, W: Fn(&E) -> V>(&self, when: W) -> ErrorJudge<E, W, V> {
        ErrorJudge::new(E::failure, Some(when))
    }
}

impl<T, E: Deref<Target: AnyError>> Erased<T, E> {
    pub fn errors(&self) -> BuiltIn<E> {
        ErrorJudge::new(|error| failure_of(error.erased()), None)
    }

    pub fn errors_with<V: Judgement, W: Fn(&E) -> V>(&self, when: W) -> ErrorJudge<E, W, V> {
        ErrorJudge::new(self.errors().built_in, Some(when))
    }

    pub fn text(&self) -> Describe<E> {
        |error, text| text.push_error(error.erased())
    }
}

impl<T, E: Error> Foreign<T, E> {
    pub fn errors_with<V: Judgement, W: Fn(&E) -> V>(&self, when: W) -> ErrorJudge<E, W, V> {
        ErrorJudge::new(|error| failure_below(error), Some(when))
    }
}

impl<T, E> Opaque<T, E> {
    /// Reached only to fail with the message on `Classify`.
    pub fn errors(&self) -> BuiltIn<E>
    where
        E: Classify,
    {
        ErrorJudge::new(E::failure, None)
    }

    pub fn errors_with<V: Judgement, W: Fn(&E) -> V>(&self, when: W) -> ErrorJudge<E, W, V> {
        ErrorJudge::new(|_| Failure::unknown(), Some(when))
    }
}

// Values: a response is judged by its status.

type Until<T> = fn(&T) -> bool;

impl<T: Reply + Classify, E> ResultTypes<T, E> {
    pub fn values(&self) -> ValueJudge<T, Until<T>> {
        ValueJudge { is_error: T::is_error, judge: T::failure, until: None }
    }

    pub fn values_with<U: Fn(&T) -> bool>(&self, until: U) -> ValueJudge<T, U> {
        let ValueJudge { is_error, judge, .. } = self.values();
        ValueJudge { is_error, judge, until: Some(until) }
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
    pub fn values(&self) -> ValueJudge<T, Until<T>>
    where
        T: KnownResponse,
    {
        Foreign::<T, E>::NEW.values()
    }

    pub fn values_with<U: Fn(&T) -> bool>(&self, until: U) -> ValueJudge<T, U>
    where
        T: KnownResponse,
    {
        Foreign::<T, E>::NEW.values_with(until)
    }
}

impl<T, E> Foreign<T, E> {
    pub fn values(&self) -> ValueJudge<T, Until<T>> {
        ValueJudge { is_error: |_| false, judge: |_| Verdict::Permanent.into(), until: None }
    }

    pub fn values_with<U: Fn(&T) -> bool>(&self, until: U) -> ValueJudge<T, U> {
        let ValueJudge { is_error, judge, .. } = self.values();
        ValueJudge { is_error, judge, until: Some(until) }
    }
}

// Interruptions: the first conversion that exists. `required_interrupts` takes no for no answer.

type Interrupt<E> = Option<fn(Interrupted) -> E>;

macro_rules! interrupts {
    ($level:ident, $through:ty) => {
        impl<T, E: From<$through>> $level<T, E> {
            pub fn interrupts(&self) -> Interrupt<E> {
                Some(|interrupted| <$through>::from(interrupted).into())
            }

            pub fn required_interrupts(&self) -> Interrupt<E> {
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
    pub fn interrupts(&self) -> Interrupt<E> {
        None
    }

    /// Reached only to fail with the message on `FromInterrupted`.
    #[expect(clippy::unnecessary_wraps, reason = "the same form as for other types")]
    pub fn required_interrupts(&self) -> Interrupt<E>
    where
        E: FromInterrupted,
    {
        Some(E::from)
    }
}

impl<T, E> ResultTypes<T, E> {
    #[expect(clippy::unnecessary_wraps, reason = "the same form as without `on_interrupt`")]
    pub fn interrupts_with<I: Fn(Interrupted) -> E>(&self, on_interrupt: I) -> Option<I> {
        Some(on_interrupt)
    }

    pub fn no_interrupts(&self) -> Interrupt<E> {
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
