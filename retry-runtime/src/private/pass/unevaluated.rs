//! Picks an arm by the type of a receiver that may be evaluated only once, and may be a place.
//!
//! ```text
//! let ty = Type::NEW;
//! if false { ty.of(&list[next()]) }
//! match ty.request().arm() {
//!     Err(other) => { other.enter(); other.pass(list[next()].send()) }
//!     Ok(known) => { known.enter(); known.pass(ty.request().watch(list[next()]).send()) }
//! }
//! ```
//!
//! For any other type `watch` gives the receiver back, so that the dead arm is as well typed as the
//! live one, closures included.

use super::super::probes::levels;
use super::clients::Asking;
use super::steps::{Original, Unused};
use crate::integrations::watch::{Sendable, Watched};
use std::marker::PhantomData;

pub struct Type<T: ?Sized>(PhantomData<fn(&T)>);

impl<T: ?Sized> Type<T> {
    pub const NEW: Self = Self(PhantomData);

    /// It diverges, so that the borrow checker sees nothing that the receiver's expression moves.
    pub fn of(&self, _: &T) -> ! {
        unreachable!("only called under `if false`")
    }

    pub fn request(&self) -> Request<&T> {
        Request::NEW
    }

    pub fn client(&self) -> Asking<&T> {
        Asking::NEW
    }

    pub fn connection(&self) -> Connection<&T> {
        Connection::NEW
    }
}

levels!(<T> Request, NoRequest);
levels!(<T> Connection, LentConnection, OtherConnection, NoConnection);

/// Implements `arm` for a level whose types are known, or are not.
macro_rules! arm {
    (known) => {
        pub fn arm(&self) -> Result<Original, Unused> {
            Ok(Original)
        }
    };
    (other) => {
        pub fn arm(&self) -> Result<Unused, Original> {
            Err(Original)
        }
    };
}

impl<T: Sendable> Request<&T> {
    arm!(known);

    pub fn watch(&self, request: T) -> Watched<T::Request> {
        Watched(request.into_request())
    }
}

impl<T> NoRequest<T> {
    arm!(other);

    pub fn watch<R>(&self, receiver: R) -> R {
        receiver
    }
}

#[cfg(feature = "sqlx")]
mod connections {
    use super::{Connection, LentConnection, Original, OtherConnection, Unused};
    use crate::integrations::sqlx::{HoldsConnection, Transacting};

    impl<C: sqlx::Connection> Connection<&C> {
        arm!(known);

        pub fn watch<'c>(&self, connection: &'c mut C) -> Transacting<'c, C> {
            Transacting(connection)
        }
    }

    impl<C: sqlx::Connection> LentConnection<&&mut C> {
        arm!(known);

        pub fn watch<'c>(&self, connection: &'c mut C) -> Transacting<'c, C> {
            Transacting(connection)
        }
    }

    impl<T: HoldsConnection> OtherConnection<&T> {
        arm!(known);

        pub fn watch<'c>(
            &self,
            connection: &'c mut T::Connection,
        ) -> Transacting<'c, T::Connection> {
            Transacting(connection)
        }
    }
}

impl<T> NoConnection<T> {
    arm!(other);

    pub fn watch<R>(&self, receiver: R) -> R {
        receiver
    }
}
