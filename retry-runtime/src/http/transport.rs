//! Verdicts for `reqwest::Error`. Its own predicates say too little, so the causes decide.

use super::status;
use crate::classify::{causes, evidence};
use crate::{Classify, Interrupted, Verdict};
use h2::Reason;
use std::io::{self, ErrorKind};

#[diagnostic::do_not_recommend]
impl Classify for reqwest::Error {
    fn classify(&self) -> Verdict {
        let url = self.url().map(status::url_id);
        if let Some(code) = self.status() {
            return status::judge(code, url, None);
        }
        if let Some(interrupted) = Interrupted::find(self) {
            return interrupted.classify();
        }
        evidence::note_cause(self.is_timeout());
        evidence::with(|evidence| {
            evidence.url = url;
            // `is_connect()` proves nothing: the request may have been processed and redirected.
            evidence.is_refusal = self.is_builder();
        });
        is_transient(self).into()
    }
}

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
    if let Some(io) = cause::<io::Error>(error).last() {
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
