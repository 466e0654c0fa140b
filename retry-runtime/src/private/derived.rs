//! For the derive: a field's verdict, and a derived type behind `dyn Error`. See `probes`.

use super::probes::{AnyError, levels};
use crate::classify::causes::{self, DynError};
use crate::{Classify, Verdict};
use std::error::Error;
use std::marker::PhantomData;
use std::ops::Deref;

levels!(<E> Cause, SecondCause, ThirdCause, FourthCause);

impl<E> Cause<E> {
    pub fn of(_: &E) -> Self {
        Self(PhantomData)
    }
}

impl<E: Classify> Cause<E> {
    pub fn verdict(&self, field: &E) -> Option<Verdict> {
        Some(field.classify())
    }
}

impl<E: Deref<Target: AnyError>> SecondCause<E> {
    pub fn verdict(&self, field: &E) -> Option<Verdict> {
        causes::first_known(field.erased())
    }
}

impl<E: Classify> ThirdCause<Option<E>> {
    #[expect(clippy::ref_option, reason = "generated code passes any field by reference")]
    pub fn verdict(&self, field: &Option<E>) -> Option<Verdict> {
        field.as_ref().map(E::classify)
    }
}

impl<E: Classify + Error + 'static> Cause<E> {
    pub fn downcast(&self, error: &DynError) -> Option<Verdict> {
        causes::downcast::<E>(error)
    }
}

impl<E> FourthCause<E> {
    pub fn verdict(&self, _: &E) -> Option<Verdict> {
        None
    }

    pub fn downcast(&self, _: &DynError) -> Option<Verdict> {
        None
    }
}
