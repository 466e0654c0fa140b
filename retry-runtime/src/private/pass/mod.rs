//! The calls that generated code puts around a body's requests and responses. See `probes`.
//!
//! The body's method may belong to any type, and then these change nothing. A value is passed
//! through them. A variable is not, since it might have been only borrowed:
//!
//! ```text
//! f().send()    f().__retry_pass().__retry_request().send()
//! f().status()  f().__retry_pass().__retry_response().status()
//! x.status()    x.__retry_peek().__retry_response().then(x.status())
//! x.send()      match x.__retry_take() {
//!                   Err(other) => { other.enter(); other.pass(x.send()) }
//!                   Ok(known) => known.send(),
//!               }
//! ```
//!
//! For a known type `enter` returns `!`, so the borrow checker sees no second use of `x`. A receiver
//! that can't even be named twice, such as `list[next()]`, is asked for its type in `unevaluated`.

mod clients;
pub mod unevaluated;

pub use crate::integrations::watch::Reach;
pub use clients::never;

/// The traits that the inserted calls need in scope.
pub mod methods {
    pub use super::clients::NotFound as _;
    pub use super::steps::{
        Ignore as _, IgnoreRef as _, Leave as _, Lend as _, Pass as _, Peek as _, Take as _,
    };
}

mod steps {
    use crate::integrations::watch::{Reply, Sendable, Watched};

    pub struct Passing<T>(pub T);
    pub struct Peeking<'a, T: ?Sized>(pub(super) &'a T);
    pub struct Peeked;
    /// The body's own call, which is made.
    pub struct Original;
    /// An arm that is never taken.
    pub enum Unused {}

    pub trait Pass: Sized {
        fn __retry_pass(self) -> Passing<Self> {
            Passing(self)
        }
    }

    impl<T> Pass for T {}

    pub trait Peek {
        fn __retry_peek(&self) -> Peeking<'_, Self> {
            Peeking(self)
        }
    }

    impl<T: ?Sized> Peek for T {}

    pub trait Lend {
        fn __retry_lend(&mut self) -> &mut Self {
            self
        }
    }

    impl<T: ?Sized> Lend for T {}

    pub trait Take: Sendable + Sized {
        fn __retry_take(self) -> Result<Watched<Self::Request>, Unused> {
            Ok(Watched(self.into_request()))
        }
    }

    impl<T: Sendable> Take for T {}

    pub trait Leave {
        fn __retry_take(&self) -> Result<Unused, Original> {
            Err(Original)
        }
    }

    impl<T: ?Sized> Leave for T {}

    /// An inherent method comes first, so these are for any other type.
    pub trait Ignore<T>: Sized {
        fn __retry_value(self) -> T;

        fn __retry_request(self) -> T {
            self.__retry_value()
        }

        fn __retry_response(self) -> T {
            self.__retry_value()
        }

        fn __retry_sent(self) -> T {
            self.__retry_value()
        }
    }

    impl<T> Ignore<T> for Passing<T> {
        fn __retry_value(self) -> T {
            self.0
        }
    }

    pub trait IgnoreRef<'a, T: ?Sized>: Sized {
        fn __retry_reference(self) -> &'a T;

        fn __retry_response(self) -> Peeked {
            Peeked
        }
    }

    impl<'a, T: ?Sized> IgnoreRef<'a, T> for Peeking<'a, T> {
        fn __retry_reference(self) -> &'a T {
            self.0
        }
    }

    impl<T: Sendable> Passing<T> {
        pub fn __retry_request(self) -> Watched<T::Request> {
            Watched(self.0.into_request())
        }
    }

    #[cfg(feature = "reqwest-middleware")]
    impl Passing<reqwest::Request> {
        pub fn __retry_sent(self) -> reqwest::Request {
            crate::integrations::middleware::assume_sent(&self.0);
            self.0
        }
    }

    impl<T: Reply> Passing<T> {
        pub fn __retry_response(self) -> T {
            self.0.note();
            self.0
        }
    }

    impl<'a, T: Reply> Peeking<'a, T> {
        pub fn __retry_response(self) -> Peeked {
            self.0.note();
            Peeked
        }

        pub fn __retry_reference(self) -> &'a T {
            self.0.note();
            self.0
        }
    }

    impl Peeked {
        pub fn then<T>(self, result: T) -> T {
            result
        }
    }

    impl Original {
        pub fn enter(&self) {}

        pub fn pass<T>(self, result: T) -> T {
            result
        }
    }

    impl Unused {
        #[expect(clippy::uninhabited_references, reason = "it is never called")]
        pub fn enter(&self) -> ! {
            match *self {}
        }

        pub fn pass<T>(self, _: T) -> ! {
            match self {}
        }

        pub fn execute<T>(self, _: T) -> ! {
            match self {}
        }

        pub fn send(self) -> ! {
            match self {}
        }

        pub fn commit(self) -> ! {
            match self {}
        }
    }
}
