//! The walk over an error's causes, and the types that are known among them.

use super::classify::Classify;
use super::failure::Failure;
use super::opinions::{self, Suspect};
use std::error::Error;
use std::fmt::Write;
use std::io;

pub(crate) type DynError = dyn Error + 'static;

/// Ends a chain of causes that loops.
const LONGEST_CHAIN: usize = 64;
/// How `serde_json`, which this crate can't name, says that its input ended.
const END_OF_JSON: &str = "EOF while parsing";

/// Recognises one type. Integrations register theirs as users do.
pub struct Known(pub fn(&DynError) -> Option<Failure>);

inventory::collect!(Known);

/// What the first known cause says.
pub(crate) fn first_known(error: &DynError) -> Option<Failure> {
    chain(error).find_map(|cause| {
        let known = inventory::iter::<Known>().find_map(|known| known.0(cause));
        opinions::over(Suspect::Cause(cause).opinion(), known)
    })
}

pub(crate) fn failure_of(error: &DynError) -> Failure {
    first_known(error).unwrap_or_else(|| Failure {
        ends_early: chain(error).any(ends_early),
        ..Failure::unknown()
    })
}

/// The same for an error that may borrow, which is no known type itself.
pub(crate) fn failure_below(error: &dyn Error) -> Failure {
    let failure = error.source().map_or_else(Failure::unknown, failure_of);
    Failure { ends_early: failure.ends_early || text(error).starts_with(END_OF_JSON), ..failure }
}

/// Whether it is a decoder's complaint that its input ended.
pub(crate) fn ends_early(error: &DynError) -> bool {
    let io = error.downcast_ref::<io::Error>();
    io.is_some_and(|io| io.kind() == io::ErrorKind::UnexpectedEof)
        || text(error).starts_with(END_OF_JSON)
}

/// An error's own text, without the panic of `to_string` if its `Display` fails.
pub(crate) fn text(error: &dyn Error) -> String {
    let mut text = String::new();
    let _ = write!(text, "{error}");
    text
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

/// What `error` says, if it is an `E`.
#[must_use]
pub fn downcast<E: Classify + Error + 'static>(error: &DynError) -> Option<Failure> {
    Suspect::Cause(error).ask(E::failure)
}

/// `error` and its causes, with those that `io::Error::source` skips.
pub(crate) fn chain(error: &DynError) -> impl Iterator<Item = &DynError> {
    std::iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(io) => Some(io.get_ref()?),
        None => error.source(),
    })
    .take(LONGEST_CHAIN)
}

/// The first `E` among `error` and its causes.
pub(crate) fn find<E: Error + 'static>(error: &DynError) -> Option<&E> {
    chain(error).find_map(<dyn Error>::downcast_ref)
}

/// The innermost `io::Error`, which is the system's own.
pub(crate) fn socket_error(error: &DynError) -> Option<&io::Error> {
    chain(error).filter_map(|cause| cause.downcast_ref()).last()
}
