//! For the derive: what a field says, and a derived type behind `dyn Error`. See `probes`.

#![expect(clippy::ref_option, clippy::unnecessary_wraps, reason = "one form for every field")]

use super::probes::levels;
use crate::values::causes::{self, AnyError, DynError};
use crate::values::opinions::{self, Opinion, Suspect};
use crate::{Classify, Failure, Verdict};
use std::any::Any;
use std::error::Error;
use std::marker::PhantomData;
use std::ops::Deref;
use std::time::Duration;

levels!(<E> Cause, ErasedCause, OptionalCause, ForeignCause, OptionalForeignCause, OptionalErasedCause, NoCause);

/// What the first field with an opinion says.
pub fn first_opinion<const N: usize>(fields: [Option<Failure>; N]) -> Failure {
    let rank = |failure: &Failure| (!failure.has_opinion(), !failure.is_unknown);
    fields.into_iter().flatten().min_by_key(rank).unwrap_or_default()
}

impl<E> Cause<E> {
    pub fn of(_: &E) -> Self {
        Self(PhantomData)
    }
}

impl<E: Classify> Cause<E> {
    pub fn failure(&self, field: &E) -> Option<Failure> {
        Some(field.failure())
    }
}

impl<E: Deref<Target: AnyError>> ErasedCause<E> {
    pub fn failure(&self, field: &E) -> Option<Failure> {
        Some(causes::failure_of(field.erased()))
    }
}

impl<E: Classify> OptionalCause<Option<E>> {
    pub fn failure(&self, field: &Option<E>) -> Option<Failure> {
        field.as_ref().map(E::failure)
    }
}

impl<E: Error> ForeignCause<E> {
    pub fn failure(&self, field: &E) -> Option<Failure> {
        Some(causes::failure_below(field))
    }
}

impl<E: Error> OptionalForeignCause<Option<E>> {
    pub fn failure(&self, field: &Option<E>) -> Option<Failure> {
        field.as_ref().map(|error| causes::failure_below(error))
    }
}

impl<E: Deref<Target: AnyError>> OptionalErasedCause<Option<E>> {
    pub fn failure(&self, field: &Option<E>) -> Option<Failure> {
        field.as_ref().map(|error| causes::failure_of(error.erased()))
    }
}

/// What `register!` says of a field that borrows nothing, over what is `known` of it anyway.
pub fn registered(field: &dyn Any, known: Option<Failure>) -> Option<Failure> {
    opinions::over(Suspect::Field(field).opinion(), known)
}

/// What `judge` says of a field, over what is `known` of it anyway.
pub fn judged_with<E, V: Opinion>(
    field: &E,
    judge: impl FnOnce(&E) -> V,
    known: Option<Failure>,
) -> Option<Failure> {
    opinions::over(judge(field).into_failure(), known)
}

#[diagnostic::on_unimplemented(
    message = "`#[classify(after)]` needs a `Duration` or an `Option<Duration>`, not `{Self}`",
    label = "store the wait as a `std::time::Duration`"
)]
pub trait Wait: Copy + Into<Option<Duration>> {}

#[diagnostic::do_not_recommend]
impl Wait for Duration {}

#[diagnostic::do_not_recommend]
impl Wait for Option<Duration> {}

pub fn after<W: Wait>(wait: &W, others: Failure) -> Failure {
    match (*wait).into() {
        Some(wait) => others.with_verdict(Verdict::After(wait)),
        None => others,
    }
}

impl<E: Classify + Error + 'static> Cause<E> {
    pub fn downcast(&self, error: &DynError) -> Option<Failure> {
        causes::downcast::<E>(error)
    }
}

impl<E> NoCause<E> {
    pub fn failure(&self, _: &E) -> Option<Failure> {
        None
    }

    pub fn downcast(&self, _: &DynError) -> Option<Failure> {
        None
    }
}
