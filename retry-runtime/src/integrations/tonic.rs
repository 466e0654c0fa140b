//! gRPC statuses, by gRPC's own guide to them and its design for retries (gRFC A6).

use super::http::transport;
use crate::values::causes;
use crate::values::failure::{Failure, Verdict};
use crate::values::interrupted::{Interrupted, Limit};
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;
use tonic::{Code, Status};

classified_error!(Status, failure);
classified_error!(tonic::transport::Error, |error| error
    .source()
    .map_or_else(|| Failure::caused(false, false), transport::failure));

fn failure(status: &Status) -> Failure {
    // A status with a cause was made on this side, such as for a lost connection.
    if let Some(failure) = status.source().and_then(causes::first_known) {
        return failure;
    }
    let code = status.code();
    let is_transient = matches!(code, Code::Unavailable | Code::Aborted | Code::ResourceExhausted);
    let failure = Failure {
        is_throttled: code == Code::ResourceExhausted,
        ..Failure::caused(is_transient, false)
    };
    let Some(pushback) = status.metadata().get("grpc-retry-pushback-ms") else { return failure };
    // A value that is negative or unreadable asks for no retry.
    match pushback.to_str().ok().and_then(|millis| millis.trim().parse().ok()) {
        Some(millis) => failure.with_retry_after(Duration::from_millis(millis)),
        None => failure.with_verdict(Verdict::Permanent),
    }
}

impl From<Interrupted> for Status {
    fn from(interrupted: Interrupted) -> Self {
        let code = match interrupted.limit() {
            Limit::Timeout | Limit::Deadline => Code::DeadlineExceeded,
            Limit::Breaker | Limit::Budget => Code::Unavailable,
            Limit::Key => Code::FailedPrecondition,
            Limit::Signal => Code::Cancelled,
        };
        let mut status = Self::new(code, interrupted.to_string());
        status.set_source(Arc::new(interrupted));
        status
    }
}
