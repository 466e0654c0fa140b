//! The declarative macros.

/// Makes a [`Classify`](trait@crate::Classify) type known inside `anyhow`, `eyre` and `Box<dyn Error>`.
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

/// Makes a [`Policy`](crate::Policy) at compile time, with the syntax and the checks of the attribute.
///
/// A constant policy can come first, to derive another from it.
///
/// ```
/// use retry_runtime::{Policy, policy};
///
/// const API: Policy = policy!(max = 4, timeout = "5s");
/// const UPLOADS: Policy = policy!(API, timeout = "30s");
///
/// assert_eq!(UPLOADS, policy!(max = 4, timeout = "30s"));
/// ```
#[macro_export]
macro_rules! policy {
    ($($options:tt)*) => {
        $crate::__private::policy_from_options!($crate $($options)*)
    };
}
