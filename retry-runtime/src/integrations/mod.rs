//! What the errors and responses of each client say, as a `Failure`.

/// Implements `Classify` from a function that gives the `Failure`.
macro_rules! classified {
    ($type:ty, $failure:expr $(, $parameter:ident)?) => {
        #[diagnostic::do_not_recommend]
        impl<$($parameter)?> $crate::values::classify::Classify for $type {
            fn classify(&self) -> $crate::values::failure::Verdict {
                $crate::context::classify::verdict_of(self.failure())
            }

            fn failure(&self) -> $crate::values::failure::Failure {
                let failure: fn(&Self) -> $crate::values::failure::Failure = $failure;
                failure(self)
            }
        }
    };
}

/// The same for an error, which also becomes known among the causes of others.
macro_rules! classified_error {
    ($type:ty, $failure:expr) => {
        classified!($type, $failure);
        inventory::submit!($crate::values::causes::Known(
            $crate::values::causes::downcast::<$type>
        ));
    };
}

#[cfg(any(feature = "tower", feature = "tonic"))]
mod tower_errors {
    use crate::values::failure::Failure;
    use tower::{load_shed::error::Overloaded, timeout::error::Elapsed};

    classified_error!(Elapsed, |_| Failure::caused(true, true));
    classified_error!(Overloaded, |_| Failure::caused(true, false));
}

#[cfg(feature = "http")]
pub(crate) mod http;
mod io;
pub(crate) mod watch;

#[cfg(feature = "reqwest")]
#[path = "."]
pub(crate) mod reqwest_013 {
    pub(crate) use ::reqwest;
    #[allow(clippy::duplicate_mod, reason = "both versions share one source")]
    #[path = "reqwest/mod.rs"]
    pub(crate) mod support;
}

/// For reqwest 0.12. All else works for it under the usual names.
#[cfg(feature = "reqwest-012")]
#[path = "."]
pub mod reqwest_012 {
    pub(crate) use reqwest012 as reqwest;
    #[allow(clippy::duplicate_mod, reason = "both versions share one source")]
    #[path = "reqwest/mod.rs"]
    mod support;
    #[cfg(not(target_os = "unknown"))]
    pub use support::Download;
    pub use support::client_builder;
}

#[cfg(feature = "reqwest-middleware")]
pub(crate) mod middleware;
#[cfg(feature = "sqlx")]
pub(crate) mod sqlx;
#[cfg(feature = "tonic")]
mod tonic;
#[cfg(feature = "tower")]
pub(crate) mod tower;
