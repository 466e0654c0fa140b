//! Picks behaviour by what a function's own types implement.
//!
//! Rust has no specialization, but method lookup comes close. It skips an inherent method whose
//! `impl` bounds fail, and goes on through `Deref`. So each level below offers a method under
//! weaker bounds than the one before, and generated code gets the first that fits.

use crate::drivers::results::{Describe, ErrorJudge, ErrorStore, Kept, ResultTypes, ValueJudge};
use crate::values::causes::{DynError, failure_of};
use crate::{Classify, Failure, Interrupted, Verdict};
use std::convert::Infallible;
use std::error::Error;
use std::fmt::{Debug, Display};
use std::io;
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
        &Erased(std::marker::PhantomData)
    }
}

/// `dyn Error` with any markers, which is what anyhow, eyre and a box dereference to.
pub trait AnyError {
    fn erased(&self) -> &DynError;
}

macro_rules! any_error {
    ($($error:ty),*) => {$(
        impl AnyError for $error {
            fn erased(&self) -> &DynError {
                self
            }
        }
    )*};
}
any_error!(dyn Error, dyn Error + Send, dyn Error + Send + Sync);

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
    note = "implement `From<retry_runtime::Interrupted>` for it, such as with a variant \
            `Interrupted(#[from] Interrupted)`, or add `on_interrupt = |interrupted| ..`",
    note = "`From<reqwest::Error>` or `From<std::io::Error>` will do too"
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
        ErrorJudge::new(
            |error| error.source().map_or_else(Failure::unknown, failure_of),
            Some(when),
        )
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

    /// Reached only to fail with the message on `FromInterrupted`.
    pub fn interrupts(&self) -> fn(Interrupted) -> E
    where
        E: FromInterrupted,
    {
        E::from
    }
}

// Values: a response is judged by its status.

#[cfg(feature = "reqwest")]
impl<E> ResultTypes<reqwest::Response, E> {
    pub fn values(&self) -> ValueJudge<reqwest::Response, fn(&reqwest::Response) -> bool> {
        self.values_with(|_| true)
    }

    pub fn values_with<U: Fn(&reqwest::Response) -> bool>(
        &self,
        until: U,
    ) -> ValueJudge<reqwest::Response, U> {
        ValueJudge {
            is_error: |response| crate::integrations::http::is_error(response.status()),
            judge: Classify::failure,
            describe: |response, text| {
                text.push(&format_args!(
                    "HTTP status {} for url ({})",
                    response.status(),
                    response.url()
                ));
            },
            until,
        }
    }
}

impl<T, E> Erased<T, E> {
    pub fn values(&self) -> ValueJudge<T, fn(&T) -> bool> {
        self.values_with(|_| true)
    }

    pub fn values_with<U: Fn(&T) -> bool>(&self, until: U) -> ValueJudge<T, U> {
        ValueJudge {
            is_error: |_| false,
            judge: |_| Verdict::Permanent.into(),
            describe: |_, _| {},
            until,
        }
    }

    pub fn store(&self) -> ErrorStore<E, Infallible> {
        ErrorStore { keep: None, restore: |never| match never {} }
    }
}

// Interruptions: the first conversion that exists.

impl<T, E> ResultTypes<T, E> {
    pub fn interrupts_with<I: Fn(Interrupted) -> E>(&self, on_interrupt: I) -> I {
        on_interrupt
    }
}

impl<T, E: From<Interrupted>> ResultTypes<T, E> {
    pub fn interrupts(&self) -> fn(Interrupted) -> E {
        E::from
    }
}

#[cfg(feature = "reqwest")]
impl<T, E: From<reqwest::Error>> Erased<T, E> {
    pub fn interrupts(&self) -> fn(Interrupted) -> E {
        |interrupted| reqwest::Error::from(interrupted).into()
    }
}

impl<T, E: From<io::Error>> Foreign<T, E> {
    pub fn interrupts(&self) -> fn(Interrupted) -> E {
        |interrupted| io::Error::from(interrupted).into()
    }
}

// Keeping an error over a wait must not make the future `!Send`.

impl<T, E: Send> ResultTypes<T, E> {
    pub fn store(&self) -> ErrorStore<E, E> {
        ErrorStore { keep: Some(Kept), restore: |error| error }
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
