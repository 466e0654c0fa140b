//! What a method risks.

use http::Method;

/// The methods that IANA's registry of HTTP methods calls safe, and the others that it calls idempotent.
const SAFE: [&str; 9] =
    ["GET", "HEAD", "OPTIONS", "PRI", "PROPFIND", "QUERY", "REPORT", "SEARCH", "TRACE"];
const IDEMPOTENT: [&str; 27] = [
    "PUT",
    "DELETE",
    "ACL",
    "BASELINE-CONTROL",
    "BIND",
    "CHECKIN",
    "CHECKOUT",
    "COPY",
    "LABEL",
    "LINK",
    "MERGE",
    "MKACTIVITY",
    "MKCALENDAR",
    "MKCOL",
    "MKREDIRECTREF",
    "MKWORKSPACE",
    "MOVE",
    "ORDERPATCH",
    "PROPPATCH",
    "REBIND",
    "UNBIND",
    "UNCHECKOUT",
    "UNLINK",
    "UNLOCK",
    "UPDATE",
    "UPDATEREDIRECTREF",
    "VERSION-CONTROL",
];

pub(crate) fn is_safe(method: &Method) -> bool {
    SAFE.contains(&method.as_str())
}

/// Of a method that is not safe.
pub(super) fn is_idempotent(method: &Method) -> bool {
    IDEMPOTENT.contains(&method.as_str())
}
