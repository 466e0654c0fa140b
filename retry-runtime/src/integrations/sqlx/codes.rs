//! The errors of each database that can pass. Any other is permanent.

use crate::values::causes;
use Fault::{Lost, Rejected, Undone, Unknown};
use sqlx::error::DatabaseError;

/// What an error says of the transaction that got it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Fault {
    /// It was not committed, and may succeed later.
    Undone,
    /// The connection has ended, so a commit is in doubt. It may succeed later.
    Lost,
    /// It was not committed, and never will be.
    Rejected,
    /// It is not retried, and a commit is in doubt.
    Unknown,
}

/// A code, the words that its message must have, and what it means. The first that fits counts.
type Row<Code> = (Code, &'static str, Fault);

/// By the start of the SQLSTATE, from `PostgreSQL`'s `errcodes.txt`.
const POSTGRES: &[Row<&str>] = &[
    // PgBouncer has one code for all that it says, so these are from its messages.
    ("08P01", "no more connections", Lost),
    ("08P01", "too many servers", Lost),
    ("08P01", "timeout", Lost),
    ("08P01", "server login has been failing", Lost),
    ("08P01", "server DNS lookup failed", Lost),
    ("08P01", "server conn crashed", Lost),
    ("08P01", "cannot connect", Lost),
    ("08P01", "shutting down", Lost),
    ("08P01", "is disabled", Lost),
    ("08P01", "", Unknown),  // protocol_violation, and a login that failed
    ("08", "", Lost),        // connection_exception
    ("22", "", Rejected),    // data_exception
    ("23", "", Rejected),    // integrity_constraint_violation
    ("25006", "", Undone),   // read_only_sql_transaction, as on a primary that was demoted
    ("25P03", "", Lost),     // idle_in_transaction_session_timeout
    ("40002", "", Rejected), // transaction_integrity_constraint_violation
    ("40003", "", Lost),     // statement_completion_unknown
    ("40", "", Undone),      // transaction_rollback, serialization_failure, deadlock_detected
    ("53000", "", Lost),     // insufficient_resources
    ("53300", "", Undone),   // too_many_connections
    ("55006", "", Undone),   // object_in_use
    ("55P03", "", Undone),   // lock_not_available
    ("57P01", "", Lost),     // admin_shutdown
    ("57P02", "", Lost),     // crash_shutdown
    ("57P03", "", Undone),   // cannot_connect_now
    ("57P05", "", Lost),     // idle_session_timeout
    ("72000", "", Undone),   // snapshot_too_old
    ("P0", "", Rejected),    // plpgsql_error, as from a deferred trigger
];

/// By number, from the server error lists of `MariaDB` and `MySQL`. Most share the SQLSTATE HY000.
const MYSQL: &[Row<u16>] = &[
    (1020, "", Undone),                     // CHECKREAD
    (1040, "", Undone),                     // CON_COUNT_ERROR
    (1042, "", Undone),                     // BAD_HOST_ERROR
    (1047, "WSREP", Lost), // UNKNOWN_COM_ERROR, from a Galera node that is not ready
    (1053, "", Lost),      // SERVER_SHUTDOWN
    (1077, "", Lost),      // NORMAL_SHUTDOWN
    (1080, "", Lost),      // FORCING_CLOSE
    (1135, "", Undone),    // CANT_CREATE_THREAD
    (1152, "", Lost),      // ABORTING_CONNECTION
    (1154, "", Lost),      // NET_READ_ERROR_FROM_PIPE
    (1156, "", Lost),      // NET_PACKETS_OUT_OF_ORDER
    (1158, "", Lost),      // NET_READ_ERROR
    (1159, "", Lost),      // NET_READ_INTERRUPTED
    (1160, "", Lost),      // NET_ERROR_ON_WRITE
    (1161, "", Lost),      // NET_WRITE_INTERRUPTED
    (1184, "", Lost),      // NEW_ABORTING_CONNECTION
    (1203, "", Undone),    // TOO_MANY_USER_CONNECTIONS
    (1205, "", Undone),    // LOCK_WAIT_TIMEOUT
    (1213, "", Undone),    // LOCK_DEADLOCK
    (1226, "max_user_connections", Undone), // USER_LIMIT_REACHED, whose other limits are hourly
    (1290, "read-only", Undone), // OPTION_PREVENTS_STATEMENT
    (1297, "", Lost),      // GET_TEMPORARY_ERRMSG
    (1412, "", Undone),    // TABLE_DEF_CHANGED
    (1613, "", Undone),    // XA_RBTIMEOUT
    (1614, "", Undone),    // XA_RBDEADLOCK
    (1615, "", Undone),    // NEED_REPREPARE
    (1637, "", Undone),    // TOO_MANY_CONCURRENT_TRXS
    (1689, "", Undone),    // LOCK_ABORTED
    (1792, "", Undone),    // CANT_EXECUTE_IN_READ_ONLY_TRANSACTION
    (1836, "", Undone),    // READ_ONLY_MODE
    (1927, "", Lost),      // CONNECTION_KILLED
    (3032, "", Lost),      // SERVER_OFFLINE_MODE
    (3058, "", Undone),    // USER_LOCK_DEADLOCK
    (3101, "", Undone),    // TRANSACTION_ROLLBACK_DURING_COMMIT
    (3169, "", Lost),      // SESSION_WAS_KILLED
    (3572, "", Undone),    // LOCK_NOWAIT
    (4031, "inactivity", Lost), // CLIENT_INTERACTION_TIMEOUT, which is MySQL's alone
];

/// By the low byte, from `SQLite`'s list of result codes.
const SQLITE: &[Row<u8>] = &[
    (5, "", Undone),    // BUSY
    (6, "", Undone),    // LOCKED
    (15, "", Undone),   // PROTOCOL
    (17, "", Undone),   // SCHEMA
    (19, "", Rejected), // CONSTRAINT
];

const SQLSTATE_LENGTH: usize = 5;

pub(super) fn fault(error: &dyn DatabaseError) -> Fault {
    // Only the driver's own type has the number, but its text is `1205 (HY000): message`.
    let text = causes::text(error.as_error());
    let number = text.strip_suffix(error.message()).and_then(|head| head.split([' ', ':']).next());
    look_up(
        number.and_then(|number| number.parse().ok()),
        &error.code().unwrap_or_default(),
        error.message(),
    )
}

fn look_up(mysql_number: Option<u16>, code: &str, message: &str) -> Fault {
    fn find<Code>(rows: &[Row<Code>], message: &str, fits: impl Fn(&Code) -> bool) -> Fault {
        let row = rows.iter().find(|(code, words, _)| fits(code) && message.contains(words));
        row.map_or(Unknown, |row| row.2)
    }
    if let Some(number) = mysql_number {
        find(MYSQL, message, |&known| known == number)
    } else if code.len() == SQLSTATE_LENGTH {
        find(POSTGRES, message, |start| code.starts_with(start))
    } else {
        find(SQLITE, message, |&known| {
            code.parse().is_ok_and(|code: u16| code.to_le_bytes()[0] == known)
        })
    }
}

#[test]
fn each_database_has_its_own_codes() {
    let cases = [
        (None, "08006", "", Lost),
        (None, "08P01", "query_wait_timeout", Lost),
        (None, "08P01", "invalid message format", Unknown),
        (None, "23505", "", Rejected),
        (None, "XX000", "", Unknown),
        (None, "517", "", Undone),
        (None, "", "", Unknown),
        (Some(1153), "08S01", "", Unknown),
        (Some(1290), "HY000", "the --secure-file-priv option", Unknown),
        (Some(1927), "70100", "", Lost),
        (Some(3572), "HY000", "", Undone),
        (Some(4031), "HY000", "Referenced trigger", Unknown),
    ];
    for (number, code, message, expected) in cases {
        assert_eq!(look_up(number, code, message), expected, "{number:?} {code}");
    }
}
