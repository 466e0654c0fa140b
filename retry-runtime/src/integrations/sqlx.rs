//! sqlx's errors, by the databases' own lists of codes, and its commits.

use super::watch::{Sendable, Watched};
use crate::context;
use crate::context::writes::{self, Write};
use crate::engine::ledger::{KeyIn, Ledger};
use crate::values::causes;
use crate::values::failure::Failure;
use futures_core::future::BoxFuture;
use sqlx::pool::PoolConnection;
use sqlx::{Connection, Database, Error, Transaction};
use sqlx_core::transaction::TransactionManager;

/// SQLSTATEs after which the work was undone, and may succeed: a serialization failure (in `MySQL` a
/// deadlock too), a deadlock, a lock that is taken, too many connections, and a server that is starting.
const UNDONE: [&str; 5] = ["40001", "40P01", "55P03", "53300", "57P03"];
/// Those that end a connection, whatever it was doing: its own class, a shutdown, a crash, an idle
/// session, and a statement whose outcome is unknown.
const DISCONNECTED: [&str; 5] = ["08", "57P01", "57P02", "57P05", "40003"];
/// In the class of connections, but the client's own fault.
const PROTOCOL_VIOLATION: &str = "08P01";
const SQLSTATE_LENGTH: usize = 5;
/// `SQLite`'s codes are shorter. Their low byte is the primary code.
const SQLITE_BUSY: u8 = 5;
const SQLITE_LOCKED: u8 = 6;

classified_error!(Error, failure);

fn failure(error: &Error) -> Failure {
    match error {
        Error::Database(error) => database_failure(&error.code().unwrap_or_default()),
        Error::PoolTimedOut => Failure::caused(true, true),
        Error::Io(error) => causes::failure_of(error),
        _ => Failure::caused(false, false),
    }
}

fn database_failure(code: &str) -> Failure {
    let is_sqlstate = code.len() == SQLSTATE_LENGTH;
    if is_sqlstate
        && code != PROTOCOL_VIOLATION
        && DISCONNECTED.iter().any(|class| code.starts_with(class))
    {
        return Failure::caused(true, false);
    }
    let is_busy = !is_sqlstate
        && code
            .parse::<u16>()
            .is_ok_and(|code| matches!(code.to_le_bytes()[0], SQLITE_BUSY | SQLITE_LOCKED));
    Failure::caused(is_busy || UNDONE.contains(&code), false)
}

/// Whether a commit that gave `error` is known not to have happened.
fn is_rolled_back(error: &Error) -> bool {
    let Error::Database(error) = error else { return false };
    let code = error.code().unwrap_or_default();
    !DISCONNECTED.iter().any(|class| code.starts_with(class))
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
        context::for_each(|frame| frame.log.go_on());
        let holds_key = &|ledger: &Ledger| ledger.key_in().contains(&KeyIn::Transaction);
        let write = Write { needs_key: true, stated_key: None, holds_key, content: &|| 0 }.begin();
        let result = self.0.commit().await;
        if let Ok(write) = write
            && result.as_ref().is_err_and(is_rolled_back)
        {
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
fn codes_are_judged_by_their_class_or_their_low_byte() {
    let is_retried = |code: &&str| database_failure(code).verdict == Some(true.into());
    assert!(["08006", "57P01", "40001", "5", "517", "262"].iter().all(is_retried));
    assert!(!["08P01", "23505", "22021", "08", "19", ""].iter().any(is_retried));
}

#[test]
fn a_lost_connection_is_retried_but_leaves_a_commit_in_doubt() {
    let lost = Error::Io(std::io::ErrorKind::ConnectionReset.into());
    assert!(failure(&lost).verdict == Some(true.into()) && !is_rolled_back(&lost));
    assert!(failure(&Error::PoolTimedOut).is_timeout);
}
