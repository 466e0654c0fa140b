//! The walk over an error's causes, and the verdicts of the causes that need no reqwest.

use super::{Classify, Verdict, evidence};
use crate::Interrupted;
use std::error::Error;
use std::io::{self, ErrorKind};
use tokio::time::error::Elapsed;

pub(crate) type DynError = dyn Error + 'static;

/// Recognises one registered type.
pub struct Known(pub fn(&DynError) -> Option<Verdict>);

inventory::collect!(Known);

/// The verdict of the first cause in the chain that is known, or else permanent.
///
/// ```
/// use retry_runtime::{Verdict, classify};
/// use std::io;
///
/// let reset = io::Error::from(io::ErrorKind::ConnectionReset);
/// let error = anyhow::Error::new(reset).context("loading the profile");
/// assert_eq!(classify(error.as_ref()), Verdict::Transient);
/// ```
pub fn classify(error: &(dyn Error + 'static)) -> Verdict {
    first_known(error).unwrap_or_else(|| {
        evidence::with(|evidence| evidence.is_unclassified = true);
        Verdict::Permanent
    })
}

pub(crate) fn first_known(error: &DynError) -> Option<Verdict> {
    chain(error).find_map(|cause| {
        #[cfg(feature = "reqwest")]
        if let Some(verdict) = downcast::<reqwest::Error>(cause) {
            return Some(verdict);
        }
        downcast::<io::Error>(cause)
            .or_else(|| downcast::<Elapsed>(cause))
            .or_else(|| downcast::<Interrupted>(cause))
            .or_else(|| inventory::iter::<Known>().find_map(|known| known.0(cause)))
    })
}

/// The verdict of `error`, if it is an `E`. A `Box` or `Arc` hides its content from `source()`.
pub fn downcast<E: Classify + Error + 'static>(error: &DynError) -> Option<Verdict> {
    let direct = error.downcast_ref::<E>();
    let boxed = || error.downcast_ref::<Box<E>>().map(AsRef::as_ref);
    let shared = || error.downcast_ref::<std::sync::Arc<E>>().map(AsRef::as_ref);
    direct.or_else(boxed).or_else(shared).map(E::classify)
}

/// `error` and its causes, with those that `source()` skips. The limit ends a chain that loops.
pub(crate) fn chain(error: &DynError) -> impl Iterator<Item = &DynError> {
    std::iter::successors(Some(error), |&error| next_cause(error)).take(64)
}

fn next_cause(error: &DynError) -> Option<&DynError> {
    #[cfg(feature = "reqwest")]
    if let Some(http2) = error.downcast_ref::<h2::Error>() {
        return Some(http2.get_io()?);
    }
    match error.downcast_ref::<io::Error>() {
        Some(io) => Some(io.get_ref()?),
        None => error.source(),
    }
}

#[diagnostic::do_not_recommend]
impl Classify for io::Error {
    fn classify(&self) -> Verdict {
        let is_transient = matches!(
            self.kind(),
            ErrorKind::TimedOut
                | ErrorKind::ConnectionReset
                | ErrorKind::ConnectionAborted
                | ErrorKind::ConnectionRefused
                | ErrorKind::BrokenPipe
                | ErrorKind::HostUnreachable
                | ErrorKind::NetworkUnreachable
                | ErrorKind::NetworkDown
                | ErrorKind::Interrupted
        );
        let wrapped = self.get_ref().and_then(|inner| first_known(inner));
        wrapped.unwrap_or_else(|| {
            evidence::note_cause(self.kind() == ErrorKind::TimedOut);
            is_transient.into()
        })
    }
}

#[diagnostic::do_not_recommend]
impl Classify for Elapsed {
    fn classify(&self) -> Verdict {
        evidence::note_cause(true);
        Verdict::Transient
    }
}

#[diagnostic::do_not_recommend]
impl Classify for Interrupted {
    fn classify(&self) -> Verdict {
        evidence::note_cause(self.is_timeout());
        Verdict::Transient
    }
}
