//! What the user's own functions may say of an error.

use super::causes::DynError;
use super::failure::{Failure, Verdict};
use std::any::Any;
use std::error::Error;
use std::sync::Arc;

#[diagnostic::on_unimplemented(
    message = "`when` must give a `bool`, a `Verdict` or an `Option` of one, not `{Self}`",
    label = "give `true` to retry"
)]
pub trait Judgement {
    fn verdict(self) -> Option<Verdict>;
}

#[diagnostic::on_unimplemented(
    message = "`with` must give a `bool`, a `Verdict`, a `Failure` or an `Option` of one, not `{Self}`",
    label = "give `true` to retry"
)]
pub trait Opinion {
    fn into_failure(self) -> Option<Failure>;
}

macro_rules! alone_or_optional {
    ($trait:ident::$method:ident -> $output:ty: $($type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl $trait for $type {
            fn $method(self) -> Option<$output> {
                Some(self.into())
            }
        }

        #[diagnostic::do_not_recommend]
        impl $trait for Option<$type> {
            fn $method(self) -> Option<$output> {
                self.map(Into::into)
            }
        }
    )*};
}
alone_or_optional!(Judgement::verdict -> Verdict: bool, Verdict);
alone_or_optional!(Opinion::into_failure -> Failure: bool, Verdict, Failure);

/// An `opinion`, over what is `known` anyway.
pub(crate) fn over(opinion: Option<Failure>, known: Option<Failure>) -> Option<Failure> {
    let Some(opinion) = opinion else { return known };
    Some(Failure { is_unknown: false, ..opinion.or(&known.unwrap_or_default()) })
}

/// Something that may be of a registered type.
#[derive(Clone, Copy)]
pub enum Suspect<'a> {
    Cause(&'a DynError),
    Field(&'a dyn Any),
}

/// What `register!(Type, with = f)` leaves.
pub struct Registered(pub fn(Suspect<'_>) -> Option<Failure>);

inventory::collect!(Registered);

impl<'a> Suspect<'a> {
    pub(crate) fn opinion(self) -> Option<Failure> {
        inventory::iter::<Registered>().find_map(|registered| registered.0(self))
    }

    /// What `judge` says, if this is an `E`. A `Box` or `Arc` hides its content from `source()`.
    pub fn ask<E: Error + 'static, V: Opinion>(
        self,
        judge: impl FnOnce(&E) -> V,
    ) -> Option<Failure> {
        let boxed = || self.get::<Box<E>>().map(AsRef::as_ref);
        let shared = || self.get::<Arc<E>>().map(AsRef::as_ref);
        let optional = || match self {
            Self::Field(field) => field.downcast_ref::<Option<E>>()?.as_ref(),
            Self::Cause(_) => None,
        };
        judge(self.get().or_else(boxed).or_else(shared).or_else(optional)?).into_failure()
    }

    fn get<E: Error + 'static>(self) -> Option<&'a E> {
        match self {
            Self::Cause(cause) => cause.downcast_ref(),
            Self::Field(field) => field.downcast_ref(),
        }
    }
}
