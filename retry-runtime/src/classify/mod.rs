//! Whether a failure can get better.

pub(crate) mod causes;
pub(crate) mod evidence;

pub use causes::classify;
use std::sync::Arc;
use std::time::Duration;

/// Whether another attempt may succeed.
///
/// ```
/// use retry_runtime::Verdict;
///
/// assert_eq!(Verdict::from(true), Verdict::Transient);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// It would fail the same way.
    Permanent,
    /// It may, after the usual backoff.
    Transient,
    /// It may, but not before this wait.
    After(Duration),
}

impl From<bool> for Verdict {
    fn from(is_transient: bool) -> Self {
        if is_transient { Self::Transient } else { Self::Permanent }
    }
}

/// An error that knows whether it is worth a retry. It can be [derived](derive@crate::Classify).
///
/// While `#[retry]` judges an attempt, the verdicts of reqwest's types follow that call's
/// `statuses` and that response's headers. So an implementation gets both by delegating to them.
///
/// ```
/// use retry_runtime::{Classify, Verdict};
///
/// struct SqlError { code: &'static str }
///
/// impl Classify for SqlError {
///     fn classify(&self) -> Verdict {
///         Verdict::from(self.code == "40001")
///     }
/// }
///
/// assert_eq!(SqlError { code: "40001" }.classify(), Verdict::Transient);
/// ```
#[diagnostic::on_unimplemented(
    message = "`#[retry]` can't tell which `{Self}` errors are worth a retry",
    label = "this error type can't be classified",
    note = "put `#[derive(retry_runtime::Classify)]` on it, or decide with `when = |error| ..`"
)]
pub trait Classify {
    /// Whether another attempt may succeed.
    fn classify(&self) -> Verdict;
}

#[diagnostic::do_not_recommend]
impl<E: Classify + ?Sized> Classify for Box<E> {
    fn classify(&self) -> Verdict {
        E::classify(self)
    }
}

#[diagnostic::do_not_recommend]
impl<E: Classify + ?Sized> Classify for Arc<E> {
    fn classify(&self) -> Verdict {
        E::classify(self)
    }
}

/// Makes a [`Classify`](trait@Classify) type known inside `anyhow`, `eyre` and `Box<dyn Error>`.
///
/// The derive does this by itself. It is needed for an implementation written by hand, and for
/// each form of a type with type parameters, since Rust can't list those.
///
/// ```
/// use retry_runtime::{Classify, Verdict};
///
/// #[derive(Debug, thiserror::Error, Classify)]
/// #[error("{0} is locked")]
/// #[classify(transient)]
/// struct Locked<Id>(Id);
///
/// retry_runtime::register!(Locked<u64>);
///
/// let error = anyhow::Error::new(Locked(7_u64));
/// assert_eq!(retry_runtime::classify(error.as_ref()), Verdict::Transient);
/// ```
#[macro_export]
macro_rules! register {
    ($error:ty) => {
        $crate::__private::submit!($crate::__private::Known($crate::__private::downcast::<$error>));
    };
}

/// `register!` for a derived type, which need not be an `Error`.
#[doc(hidden)]
#[macro_export]
macro_rules! __register {
    ($error:ty) => {
        $crate::__private::submit!($crate::__private::Known(|error| {
            $crate::__private::Cause::<$error>::NEW.downcast(error)
        }));
    };
}
