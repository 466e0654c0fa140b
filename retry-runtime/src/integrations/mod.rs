//! What the errors and responses of each client say, as a `Failure`.

/// Implements `Classify` from a function that gives the `Failure`.
macro_rules! classified {
    ($type:ty, $failure:expr) => {
        #[diagnostic::do_not_recommend]
        impl $crate::values::classify::Classify for $type {
            fn classify(&self) -> $crate::values::failure::Verdict {
                self.failure().classify_now()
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

#[cfg(feature = "reqwest")]
pub(crate) mod http;
mod io;
#[cfg(feature = "reqwest")]
pub(crate) mod reqwest;
