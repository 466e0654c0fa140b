//! Verdicts for `reqwest::Error`. Its own predicates say too little, so the causes decide.

use crate::integrations::http::status_failure;
use crate::values::causes;
use crate::values::failure::Failure;
use crate::values::interrupted::Interrupted;
use h2::Reason;
use std::io::{self, ErrorKind};

classified_error!(reqwest::Error, |error| {
    let failure = match (error.status(), Interrupted::find(error)) {
        (Some(status), _) => status_failure(status),
        (_, Some(interrupted)) => interrupted.failure(),
        // `is_connect()` proves nothing: the request may have been processed and redirected.
        _ => Failure {
            is_refused: error.is_builder(),
            ..Failure::caused(is_transient(error), error.is_timeout())
        },
    };
    failure.with_url(error.url().map(reqwest::Url::as_str))
});

fn is_transient(error: &reqwest::Error) -> bool {
    let hyper = cause::<hyper::Error>(error).next();
    let is_ours = hyper.is_some_and(|hyper| hyper.is_user() || hyper.is_parse());
    if error.is_builder() || error.is_redirect() || is_ours {
        return false;
    }
    if error.is_timeout() || error.is_dns() {
        return true;
    }
    // Bad JSON and bad gzip are decode errors as a cut transfer is, but not hyper's.
    if error.is_decode() && hyper.is_none() {
        return false;
    }
    if let Some(io) =
        cause::<io::Error>(error).last().or_else(|| cause::<h2::Error>(error).next()?.get_io())
    {
        // TLS reports what it refuses as invalid data. Any other error of a socket can pass.
        return !matches!(
            io.kind(),
            ErrorKind::InvalidData
                | ErrorKind::InvalidInput
                | ErrorKind::PermissionDenied
                | ErrorKind::Unsupported
                | ErrorKind::Other
        );
    }
    if let Some(http2) = cause::<h2::Error>(error).next() {
        // hyper resets the stream itself when the caller's body fails.
        let is_our_reset = http2.is_reset() && !http2.is_remote() && !http2.is_library();
        return !is_our_reset
            && matches!(
                http2.reason(),
                Some(
                    Reason::NO_ERROR
                        | Reason::REFUSED_STREAM
                        | Reason::CANCEL
                        | Reason::INTERNAL_ERROR
                        | Reason::ENHANCE_YOUR_CALM
                        | Reason::CONNECT_ERROR
                        | Reason::SETTINGS_TIMEOUT
                )
            );
    }
    hyper.is_some() || is_closed_tunnel(error)
}

/// A proxy hung up on CONNECT. The type of that error is private, so only its text tells.
fn is_closed_tunnel(error: &reqwest::Error) -> bool {
    causes::chain(error)
        .last()
        .is_some_and(|root| root.to_string() == "tunnel error: unexpected end of file")
}

fn cause<E: std::error::Error + 'static>(error: &reqwest::Error) -> impl Iterator<Item = &E> {
    causes::chain(error).filter_map(|cause| cause.downcast_ref())
}
