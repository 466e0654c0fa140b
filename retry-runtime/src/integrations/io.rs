//! The errors of std, of tokio and of this crate.

use crate::drivers::operation::OperationError;
use crate::telemetry::redact::Text;
use crate::values::causes;
use crate::values::classify::Classify as _;
use crate::values::failure::{Failure, Verdict};
use crate::values::interrupted::{Interrupted, Limit};
use std::io::{self, ErrorKind};

classified!(Failure, Failure::clone);
classified!(Verdict, |verdict| Failure::new(*verdict));
#[cfg(all(feature = "tokio", not(target_os = "unknown")))]
classified_error!(tokio::time::error::Elapsed, |_| Failure::caused(true, true));
classified_error!(Interrupted, |interrupted| {
    Failure::caused(interrupted.limit() != Limit::Signal, interrupted.is_timeout())
});
classified_error!(io::Error, |error| {
    let wrapped = error.get_ref().and_then(|inner| causes::first_known(inner));
    wrapped.unwrap_or_else(|| {
        Failure::caused(is_transient(error), error.kind() == ErrorKind::TimedOut)
    })
});

/// What std has no kind for. From `winerror.h`: no free handles, a file that is shared or locked, no
/// free sockets or buffers, and failed lookups. From `errno.h`: `ENFILE` and `EMFILE`.
const PASSING_CODES: &[i32] =
    if cfg!(windows) { &[4, 32, 33, 10024, 10055, 11001, 11002, 11003, 11004] } else { &[23, 24] };

fn is_transient(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::TimedOut
            | ErrorKind::ConnectionReset
            | ErrorKind::ConnectionAborted
            | ErrorKind::ConnectionRefused
            | ErrorKind::BrokenPipe
            | ErrorKind::HostUnreachable
            | ErrorKind::NetworkUnreachable
            | ErrorKind::NetworkDown
            | ErrorKind::Interrupted
            // A peer that hangs up, a blocking socket's timeout, and a lock that is taken.
            | ErrorKind::UnexpectedEof
            | ErrorKind::NotConnected
            | ErrorKind::WouldBlock
            | ErrorKind::ResourceBusy
            | ErrorKind::Deadlock
            | ErrorKind::ExecutableFileBusy
            | ErrorKind::StaleNetworkFileHandle
            // No port is free.
            | ErrorKind::AddrInUse
            | ErrorKind::AddrNotAvailable
    ) || error.raw_os_error().is_some_and(|code| PASSING_CODES.contains(&code))
        || causes::text(error).starts_with("failed to lookup address information")
}

impl OperationError for io::Error {
    fn judge(&self) -> Failure {
        self.failure()
    }

    fn describe(&self, text: &mut Text) {
        text.push_error(self);
    }

    fn interrupted(interrupted: Interrupted) -> Self {
        interrupted.into()
    }
}
