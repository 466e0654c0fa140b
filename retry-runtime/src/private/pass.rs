//! The calls that go before `error_for_status`: `x.__retry_pass().__retry_note()` gives `x`.
//!
//! The method may belong to any type. A response has an inherent `__retry_note`, which comes first.

pub use steps::{Ignore as _, Pass as _, PassRef as _};

mod steps {
    pub struct Passing<T>(T);
    pub struct PassingRef<'a, T: ?Sized>(&'a T);

    pub trait Pass: Sized {
        fn __retry_pass(self) -> Passing<Self> {
            Passing(self)
        }
    }

    impl<T> Pass for T {}

    pub trait PassRef {
        fn __retry_pass_ref(&self) -> PassingRef<'_, Self> {
            PassingRef(self)
        }
    }

    impl<T: ?Sized> PassRef for T {}

    pub trait Ignore<T> {
        fn __retry_note(self) -> T;
    }

    impl<T> Ignore<T> for Passing<T> {
        fn __retry_note(self) -> T {
            self.0
        }
    }

    impl<'a, T: ?Sized> Ignore<&'a T> for PassingRef<'a, T> {
        fn __retry_note(self) -> &'a T {
            self.0
        }
    }

    #[cfg(feature = "reqwest")]
    mod response {
        use super::{Passing, PassingRef};
        use crate::integrations::reqwest::head;
        use reqwest::Response;
        use std::borrow::Borrow;

        impl<T: Borrow<Response>> Passing<T> {
            pub fn __retry_note(self) -> T {
                head(self.0.borrow()).note();
                self.0
            }
        }

        impl<'a, T: Borrow<Response>> PassingRef<'a, T> {
            pub fn __retry_note(self) -> &'a T {
                head(self.0.borrow()).note();
                self.0
            }
        }
    }
}
