//! For the derive: what a field says, and a derived type behind `dyn Error`. See `probes`.

use super::probes::{AnyError, levels};
use crate::values::causes::{self, DynError};
use crate::{Classify, Failure};
use std::error::Error;
use std::marker::PhantomData;
use std::ops::Deref;

levels!(<E> Cause, ErasedCause, OptionalCause, PlainData);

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
    #[expect(clippy::ref_option, reason = "generated code passes any field by reference")]
    pub fn failure(&self, field: &Option<E>) -> Option<Failure> {
        field.as_ref().map(E::failure)
    }
}

impl<E: Classify + Error + 'static> Cause<E> {
    pub fn downcast(&self, error: &DynError) -> Option<Failure> {
        causes::downcast::<E>(error)
    }
}

impl<E> PlainData<E> {
    pub fn failure(&self, _: &E) -> Option<Failure> {
        None
    }

    pub fn downcast(&self, _: &DynError) -> Option<Failure> {
        None
    }
}
