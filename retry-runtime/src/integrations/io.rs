//! The errors of std, of tokio and of this crate.

use crate::values::causes;
use crate::values::failure::Failure;
use crate::values::interrupted::Interrupted;
use std::io::{self, ErrorKind};

classified!(Failure, Failure::clone);
classified_error!(tokio::time::error::Elapsed, |_| Failure::caused(true, true));
classified_error!(Interrupted, |interrupted| Failure::caused(true, interrupted.is_timeout()));
classified_error!(io::Error, |error| {
    let wrapped = error.get_ref().and_then(|inner| causes::first_known(inner));
    wrapped.unwrap_or_else(|| {
        Failure::caused(is_transient(error), error.kind() == ErrorKind::TimedOut)
    })
});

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
    )
}
