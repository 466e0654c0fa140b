//! Faults below HTTP's messages. One that can't be told from a passing fault is retried.

use crate::values::causes::{self, DynError, socket_error};
use crate::values::failure::Failure;
use std::io::{self, ErrorKind};

/// What TLS libraries and proxies say of faults in configuration, without case or spaces. Their
/// error types are private or optional, so only the text tells.
const LASTING: [&str; 17] = [
    "certificate",
    "unknownca",
    "handshakefailure",
    "protocolversion",
    "unsupportedprotocol",
    "incompatible",
    "insufficientsecurity",
    "applicationprotocol",
    "unrecogni",
    "authorizationrequired",
    "authentication",
    "credentials",
    "notallowed",
    "notsupported",
    "invalidurl",
    "scheme",
    "withouttls",
];
/// What they say in a handshake with a server that speaks no TLS.
const NOT_TLS: [&str; 3] = ["corruptmessage", "wrongversionnumber", "packetlengthtoolong"];

classified_error!(hyper::Error, |error| failure(error));
#[cfg(feature = "h2")]
classified_error!(h2::Error, |error| failure(error.get_io().map_or(error, |io| io as &DynError)));

/// Of `error`, which is a fault of the transport.
pub(crate) fn failure(error: &DynError) -> Failure {
    let is_timeout = causes::find::<hyper::Error>(error).is_some_and(hyper::Error::is_timeout)
        || socket_error(error).is_some_and(|io| io.kind() == ErrorKind::TimedOut);
    Failure::caused(is_timeout || is_transient(error), is_timeout)
}

fn is_transient(error: &DynError) -> bool {
    let hyper = causes::find::<hyper::Error>(error);
    if let Some(ours) = hyper.filter(|hyper| hyper.is_user() || hyper.is_parse()) {
        // The runtime that drove a pooled connection has ended, and a new one will do.
        return causes::text(ours).starts_with("dispatch task is gone");
    }
    if let Some(is_transient) =
        causes::chain(error).find_map(|cause| judge_http2(&causes::text(cause)))
    {
        return is_transient;
    }
    let is_garbled =
        |io: &io::Error| causes::text(io).to_ascii_lowercase().starts_with("invalid chunk");
    // A proxy whose upstream fails in mid-body may write its error page into the chunks.
    if socket_error(error).is_some_and(is_garbled) {
        return true;
    }
    let kind = socket_error(error).map(io::Error::kind);
    if matches!(
        kind,
        Some(ErrorKind::InvalidInput | ErrorKind::PermissionDenied | ErrorKind::Unsupported)
    ) {
        return false;
    }
    let handshake = NOT_TLS.iter().filter(|_| hyper.is_none());
    !causes::chain(error).any(|cause| {
        let mut text = causes::text(cause).to_ascii_lowercase();
        text.retain(|character| character.is_ascii_alphabetic());
        LASTING.iter().chain(handshake.clone()).any(|words| text.contains(words))
    })
}

/// Whether an error of h2 is transient, or `None` for any other. Its text tells all that its type does,
/// which would add six crates to a client without HTTP/2.
fn judge_http2(text: &str) -> Option<bool> {
    let (kind, reason) = text.split_once(": ")?;
    let is = |words| reason.starts_with(words);
    let can_pass = match kind {
        // The connection's fault may be any stream's. h2 resets a stream whose body is shorter than
        // its length.
        "connection error received" | "stream error detected" => true,
        "stream error received" => !is("unspecific protocol error"),
        // The peer speaks no HTTP/2, unless the connection just ended.
        "connection error detected" | "connection error sent by user" => {
            is("not a result of an error") || is("detected excessive load")
        }
        // hyper resets a stream whose own request body failed.
        "stream error sent by user" | "user error" | "protocol error" => false,
        _ => return None,
    };
    Some(can_pass && !is("endpoint requires HTTP/1.1") && !is("security properties"))
}

#[test]
fn the_sockets_own_error_tells_a_timeout_and_a_fault_on_this_side() {
    let judged = |kind: ErrorKind| failure(&io::Error::other(io::Error::from(kind)));
    assert_eq!(judged(ErrorKind::TimedOut), Failure::caused(true, true));
    let tonic = io::Error::other("Connecting to HTTPS without TLS enabled");
    assert_eq!(failure(&tonic), Failure::caused(false, false));
    assert_eq!(judged(ErrorKind::PermissionDenied), Failure::caused(false, false));
}
