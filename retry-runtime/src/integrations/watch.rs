//! The types whose requests and responses a body shows to its attempt. `__private::pass` finds them.

use crate::drivers::results::ValueJudge;
use crate::values::classify::Classify;

/// Stands in for a request or a client, with the method that the body is about to call on it.
pub struct Watched<T>(pub(crate) T);

/// Its `send()` or `commit()` takes it by value.
pub trait Sendable {
    type Request;

    fn into_request(self) -> Self::Request;
}

impl<T: Sendable> Sendable for Box<T> {
    type Request = T::Request;

    fn into_request(self) -> T::Request {
        (*self).into_request()
    }
}

/// Its `execute(request)` sends a request.
pub trait Executor {
    type Client;

    fn client(&self) -> Self::Client;
}

/// Tells whether a call of `execute` on a type that dereferences to a client reaches the client.
///
/// Taken by value, this is found before the client's own method, but after any of a wrapper's.
pub trait Reach: Sized {
    /// Never called: only its type is asked for.
    fn execute(self, (): ()) -> Reached {
        Reached
    }
}

pub struct Reached;

pub trait Reply {
    /// Shows it to the running attempts.
    fn note(&self);

    fn is_error(&self) -> bool;
}

macro_rules! through {
    ($($pointer:ty),*) => {$(
        impl<T: Executor> Executor for $pointer {
            type Client = T::Client;

            fn client(&self) -> T::Client {
                T::client(self)
            }
        }

        impl<T: Reply> Reply for $pointer {
            fn note(&self) {
                T::note(self);
            }

            fn is_error(&self) -> bool {
                T::is_error(self)
            }
        }
    )*};
}
through!(&T, &mut T, Box<T>, std::rc::Rc<T>, std::sync::Arc<T>, std::sync::LazyLock<T>);

/// Makes a client's request and the client itself known.
#[cfg(any(feature = "reqwest", feature = "reqwest-012"))]
macro_rules! watched {
    ($request:ty, $client:ty) => {
        impl $crate::integrations::watch::Sendable for $request {
            type Request = Self;

            fn into_request(self) -> Self {
                self
            }
        }

        impl $crate::integrations::watch::Executor for $client {
            type Client = Self;

            fn client(&self) -> Self {
                self.clone()
            }
        }

        impl $crate::integrations::watch::Reach for $client {}
    };
}
#[cfg(any(feature = "reqwest", feature = "reqwest-012"))]
pub(crate) use watched;

/// Judges an `Ok` value that is a response by its status.
pub(crate) fn judge_responses<'a, T: Reply + Classify>() -> ValueJudge<'a, T> {
    ValueJudge { is_error: T::is_error, judge: T::failure, until: None }
}
