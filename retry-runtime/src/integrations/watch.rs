//! The types whose requests and responses a body shows to its attempt. `__private::pass` finds them.

use crate::drivers::results::ValueJudge;
use crate::values::classify::Classify;

/// Stands in for a request or a client, with the method that the body is about to call on it.
pub struct Watched<T>(pub(crate) T);

/// Its `send()` or `commit()` takes it by value.
pub trait Sendable {}

/// Its `execute(request)` sends a request.
pub trait Executor {
    type Client;

    fn client(&self) -> Self::Client;
}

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

/// Judges an `Ok` value that is a response by its status.
pub(crate) fn judge_responses<'a, T: Reply + Classify>() -> ValueJudge<'a, T> {
    ValueJudge { is_error: T::is_error, judge: T::failure, until: None }
}
