//! gRPC statuses, by gRPC's own guide to them and its design for retries (gRFC A6).

use super::http::time_left::OUT_OF_TIME;
use super::http::transport;
use crate::values::causes;
use crate::values::failure::{Failure, Verdict};
use crate::values::interrupted::{Interrupted, Limit};
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;
use tonic::{Code, Status, TimeoutExpired};
use tonic_types::StatusExt;

classified_error!(Status, failure);
classified_error!(tonic::transport::Error, |error| match error.source() {
    Some(cause) if causes::find::<TimeoutExpired>(cause).is_some() => Failure::caused(true, true),
    Some(cause) => transport::failure(cause),
    None => Failure::caused(false, false),
});

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    Passing,
    Throttling,
    Timeout,
    Lasting,
}

/// A code, the words that its message must have, and what it means. The first that fits counts, and
/// any other lasts. The words are those of tonic, and of gRPC for Go, C++ and Java.
const STATUSES: [(Code, &str, Fault); 8] = [
    (Code::Unavailable, "", Fault::Passing),
    (Code::Aborted, "", Fault::Passing),
    (Code::ResourceExhausted, "larger than max", Fault::Lasting),
    (Code::ResourceExhausted, "exceeds maximum size", Fault::Lasting),
    (Code::ResourceExhausted, "", Fault::Throttling),
    (Code::Cancelled, "Timeout expired", Fault::Timeout),
    (Code::Unknown, "missing grpc-status trailer", Fault::Passing),
    (Code::Internal, "Unexpected EOF decoding stream", Fault::Passing),
];

fn failure(status: &Status) -> Failure {
    // A status with a cause was made on this side, such as for a lost connection.
    if let Some(failure) = status.source().and_then(causes::first_known) {
        return failure;
    }
    let fits = |row: &(Code, &str, _)| row.0 == status.code() && status.message().contains(row.1);
    let fault = STATUSES.into_iter().find(fits).map_or(Fault::Lasting, |row| row.2);
    let asked = status.get_details_retry_info().map(|info| info.retry_delay);
    let failure = Failure {
        is_throttled: fault == Fault::Throttling,
        is_out_of_time: status.metadata().contains_key(OUT_OF_TIME),
        ..Failure::caused(fault != Fault::Lasting || asked.is_some(), fault == Fault::Timeout)
    };
    let Some(pushback) = status.metadata().get("grpc-retry-pushback-ms") else {
        return failure.with_retry_after(asked.flatten());
    };
    // A value that is negative or unreadable asks for no retry.
    match pushback.to_str().ok().and_then(|millis| millis.trim().parse().ok()) {
        Some(millis) => failure.with_retry_after(Duration::from_millis(millis)),
        None => Failure { is_overruled: true, ..failure.with_verdict(Verdict::Permanent) },
    }
}

impl From<Interrupted> for Status {
    fn from(interrupted: Interrupted) -> Self {
        let code = match interrupted.limit() {
            Limit::Timeout | Limit::Deadline => Code::DeadlineExceeded,
            Limit::Breaker | Limit::Budget | Limit::Disabled => Code::Unavailable,
            Limit::Key => Code::FailedPrecondition,
            Limit::Signal => Code::Cancelled,
        };
        let mut status = Self::new(code, interrupted.to_string());
        status.set_source(Arc::new(interrupted));
        status
    }
}
