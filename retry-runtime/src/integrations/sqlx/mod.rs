//! sqlx's errors and its commits.

mod codes;

use super::watch::{Sendable, Watched};
use crate::context;
use crate::context::writes::{self, Write};
use crate::engine::ledger::{KeyIn, Ledger};
use crate::values::causes;
use crate::values::failure::Failure;
use codes::Fault;
use futures_core::future::BoxFuture;
use sqlx::pool::PoolConnection;
use sqlx::{Connection, Database, Error, Transaction};
use sqlx_core::transaction::TransactionManager;

classified_error!(Error, failure);

fn failure(error: &Error) -> Failure {
    match error {
        Error::Database(error) => {
            Failure::caused(matches!(codes::fault(&**error), Fault::Undone | Fault::Lost), false)
        }
        Error::PoolTimedOut => Failure::caused(true, true),
        Error::Io(error) => causes::failure_of(error),
        _ => Failure::caused(false, false),
    }
}

/// Whether a commit that gave `error` is known not to have happened.
fn is_rolled_back(error: &Error) -> bool {
    let Error::Database(error) = error else { return false };
    matches!(codes::fault(&**error), Fault::Undone | Fault::Rejected)
}

impl<DB: Database> Sendable for Transaction<'_, DB> {
    type Request = Self;

    fn into_request(self) -> Self {
        self
    }
}

impl<DB: Database> Watched<Transaction<'_, DB>> {
    /// A commit is a write. To release a savepoint is none, since its transaction may yet be undone.
    pub async fn commit(self) -> Result<(), Error> {
        if DB::TransactionManager::get_transaction_depth(&self.0) > 1 || writes::are_read_only() {
            return self.0.commit().await;
        }
        context::for_each(context::Frame::go_on);
        let holds_key = &|ledger: &Ledger| ledger.key_in().contains(&KeyIn::Transaction);
        let write = Write { needs_key: true, stated_key: None, holds_key, content: &|| 0 }.begin();
        let result = self.0.commit().await;
        if let (Ok(write), true) = (write, result.as_ref().is_err_and(is_rolled_back)) {
            writes::refuse(write.id);
        }
        result
    }
}

/// Dereferences to a connection, and has no `transaction` of its own.
pub trait HoldsConnection {
    type Connection: Connection;
}

impl<DB: Database> HoldsConnection for PoolConnection<DB> {
    type Connection = DB::Connection;
}

impl<DB: Database> HoldsConnection for Transaction<'_, DB> {
    type Connection = DB::Connection;
}

impl<T: HoldsConnection> HoldsConnection for &mut T {
    type Connection = T::Connection;
}

/// Stands in for a connection whose `transaction` the body is about to call.
pub struct Transacting<'c, C>(pub(crate) &'c mut C);

impl<'c, C: Connection> Transacting<'c, C> {
    /// Does what `Connection::transaction` does, with a commit that is seen.
    pub async fn transaction<F, R, E>(self, work: F) -> Result<R, E>
    where
        F: for<'t> FnOnce(&'t mut Transaction<'_, C::Database>) -> BoxFuture<'t, Result<R, E>>
            + 'c
            + Send
            + Sync,
        R: Send,
        E: From<Error> + Send,
    {
        let mut transaction = self.0.begin().await?;
        let result = work(&mut transaction).await;
        if result.is_ok() {
            Watched(transaction).commit().await?;
        } else {
            transaction.rollback().await?;
        }
        result
    }
}

#[test]
fn a_lost_connection_is_retried_but_leaves_a_commit_in_doubt() {
    let lost = Error::Io(std::io::ErrorKind::ConnectionReset.into());
    assert!(failure(&lost).verdict == Some(true.into()) && !is_rolled_back(&lost));
    assert!(failure(&Error::PoolTimedOut).is_timeout);
}
