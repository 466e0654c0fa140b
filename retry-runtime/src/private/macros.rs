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
///
/// `with` judges another crate's error there, and in the fields of derived types too. It may give
/// what `#[classify(with = ..)]` may, and `None` for no opinion.
///
/// ```
/// use retry_runtime::Verdict;
/// use std::sync::mpsc::TryRecvError;
///
/// retry_runtime::register!(TryRecvError, with = |error| *error == TryRecvError::Empty);
///
/// assert_eq!(retry_runtime::classify(&TryRecvError::Empty), Verdict::Transient);
/// ```
#[macro_export]
macro_rules! register {
    ($error:ty, with = $judge:expr $(,)?) => {
        $crate::__private::submit!($crate::__private::Registered(|suspect| {
            suspect.ask::<$error, _>($judge)
        }));
    };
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

/// Retries a block in place, with the options and the checks of [`retry`](crate::retry).
///
/// An `async` closure gives a future, and any other one blocks the thread. Either borrows what is
/// around it, `&mut` too, and each attempt sees what earlier ones changed. Its return type may be
/// left out if the body alone shows it.
///
/// ```
/// use retry_runtime::retrying;
/// use std::io;
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() -> io::Result<()> {
/// let mut runs = 0;
/// let answer = retrying!(max = 3, idempotent, async || -> io::Result<u32> {
///     runs += 1;
///     if runs < 3 { Err(io::ErrorKind::TimedOut.into()) } else { Ok(42) }
/// })
/// .await?;
/// assert_eq!((answer, runs), (42, 3));
///
/// assert!(retrying!(idempotent, || std::fs::read_to_string("no such file")).is_err());
/// # Ok(()) }
/// ```
#[macro_export]
macro_rules! retrying {
    ($($input:tt)*) => {
        $crate::__private::retry_block!($crate $($input)*)
    };
}
