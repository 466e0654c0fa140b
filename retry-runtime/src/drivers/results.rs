//! What a driver must know of a function's result types. Generated code picks each by type.

use crate::telemetry::redact::Text;
use crate::values::failure::{Failure, Verdict};
use crate::values::interrupted::Interrupted;
use std::marker::PhantomData;

/// Stands for the two types of a `Result`. Generated code asks it for the rest of this module.
pub struct ResultTypes<T, E>(pub(crate) PhantomData<fn() -> (T, E)>);

/// `Result`, under any alias.
#[diagnostic::on_unimplemented(
    message = "`#[retry]` needs a `Result` to tell failure from success, but this returns `{Self}`",
    label = "return a `Result`, such as `anyhow::Result<{Self}>`"
)]
pub trait Fallible {
    type Ok;
    type Err;

    fn into_result(self) -> Result<Self::Ok, Self::Err>;
    fn from_result(result: Result<Self::Ok, Self::Err>) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T, E> Fallible for Result<T, E> {
    type Ok = T;
    type Err = E;

    #[inline]
    fn into_result(self) -> Self {
        self
    }

    #[inline]
    fn from_result(result: Self) -> Self {
        result
    }
}

/// An attempt's result, unless it was cut or refused, and its types.
pub type Attempted<T, E, R> = (Option<Result<T, E>>, ResultTypes<T, E>, Returned<T, E, R>);

/// Makes what the function returns from the outcome of a call that is over.
pub type Returned<T, E, R> = fn(Option<Result<T, E>>) -> R;

#[inline]
pub(crate) fn returned<R: Fallible>(outcome: Option<Result<R::Ok, R::Err>>) -> R {
    R::from_result(outcome.expect("a call that is over has a result"))
}

pub type Describe<E> = fn(&E, &mut Text);

/// Makes the error of a call that is cut, if it can be.
pub type Interrupt<'a, E> = Option<&'a dyn Fn(Interrupted) -> E>;

pub type When<'a, E> = &'a dyn Fn(&E) -> Option<Verdict>;

/// How to judge an error. `built_in` runs beside `when` too, for the status and its Retry-After.
///
/// Here and below the user's functions are erased, which spares each function a copy of the slow
/// path, and the compiler some work.
pub struct ErrorJudge<'a, E> {
    pub(crate) built_in: fn(&E) -> Failure,
    pub(crate) when: Option<When<'a, E>>,
}

/// How to judge an `Ok` value, which may be a response with an error status.
pub struct ValueJudge<'a, T> {
    pub(crate) is_error: fn(&T) -> bool,
    pub(crate) judge: fn(&T) -> Failure,
    pub(crate) until: Option<&'a dyn Fn(&T) -> bool>,
}

impl<T> ValueJudge<'_, T> {
    #[must_use]
    pub fn is_error(&self) -> fn(&T) -> bool {
        self.is_error
    }

    /// For a type whose every value is a success.
    pub(crate) fn any() -> Self {
        Self { is_error: |_| false, judge: |_| Verdict::Permanent.into(), until: None }
    }
}

/// How to keep a result during a wait as a `K`, in case no attempt follows.
pub struct ResultStore<T, E, K> {
    pub(crate) holds: Holds,
    pub(crate) keep: Keep<T, E, K>,
    pub(crate) restore: fn(K) -> Result<T, E>,
}

#[expect(clippy::mismatching_type_param_order, reason = "it keeps the error")]
impl<T, E> ResultStore<T, E, E> {
    pub(crate) fn errors() -> Self {
        Self {
            holds: Holds::Errors,
            keep: |result, describe| Some(Kept(result.err()?, Some(describe))),
            restore: Err,
        }
    }
}

impl<T, E, K> Clone for ResultStore<T, E, K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, E, K> Copy for ResultStore<T, E, K> {}

type Keep<T, E, K> = fn(Result<T, E>, Describe<E>) -> Option<Kept<K>>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Holds {
    /// To keep the error would make the future `!Send`.
    Nothing,
    Errors,
    /// A response too, though it holds its connection.
    Everything,
}

pub struct Kept<K>(pub(crate) K, pub(crate) Option<Describe<K>>);
