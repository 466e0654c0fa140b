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

#[cfg(feature = "http")]
pub(crate) mod http;
mod io;
pub(crate) mod watch;

#[cfg(feature = "reqwest")]
#[path = "."]
pub(crate) mod reqwest_013 {
    pub(crate) use reqwest;
    #[path = "reqwest/mod.rs"]
    pub(crate) mod support;
}

/// `error_for_status` for a helper that has no [`observe`](crate::observe).
///
/// ```
/// use retry_runtime::ResponseExt;
///
/// async fn send(request: reqwest::RequestBuilder) -> reqwest::Result<String> {
///     request.send().await?.check_status()?.text().await
/// }
/// ```
#[cfg(feature = "reqwest")]
pub trait ResponseExt: sealed::Sealed + Sized {
    /// The client's error.
    type Error;

    /// Like `error_for_status`, but first shows the response to the attempt that is running.
    ///
    /// # Errors
    ///
    /// If the status is 400 to 599.
    fn check_status(self) -> Result<Self, Self::Error>;
}

#[cfg(feature = "reqwest")]
mod sealed {
    pub trait Sealed {}
}
