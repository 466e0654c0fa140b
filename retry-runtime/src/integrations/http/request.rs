//! What a request risks, and what its answer then proves.

use super::key_fields::{self, Fields};
use super::methods::{is_idempotent, is_safe};
use super::redirects::{NotConnected, Redirects};
use super::response::AnyResponse;
use crate::context;
use crate::context::writes::{self, OpenWrite, Write};
use crate::telemetry::logs;
use crate::values::causes::{self, DynError};
use crate::values::failure::{CONFLICT, Failure};
use crate::values::fingerprint;
use crate::values::interrupted::{Interrupted, Limit};
use crate::values::origin::{Origin, host_and_port};
use http::{HeaderMap, Method};
use std::io::ErrorKind;

/// `fetch` follows them unseen, so there any answer may be to a later request.
const HIDES_REDIRECTS: bool = cfg!(target_os = "unknown");
/// So much of a body tells it from another.
const COMPARED_BYTES: usize = 4096;

/// Any client's request.
#[derive(Clone, Copy)]
pub(crate) struct Outgoing<'a> {
    pub method: &'a Method,
    /// What its response names as its URL, unless it is redirected.
    pub url: &'a str,
    /// The path and the query.
    pub target: &'a str,
    pub server: &'a str,
    pub headers: &'a HeaderMap,
    /// `None` if it can't be inspected.
    pub body: Option<&'a [u8]>,
}

/// A request that has been sent. If it is dropped, its outcome stays unknown.
pub(crate) struct Exchange {
    /// Whether a body may look at the response again, which must then be marked.
    is_in_body: bool,
    write: Option<SentWrite>,
}

struct SentWrite {
    write: OpenWrite,
    url: u64,
    redirects: Redirects,
}

impl Outgoing<'_> {
    /// Shows the request to the running attempts, which may refuse it.
    pub fn begin(self) -> Result<Exchange, Interrupted> {
        let (origin, mut is_in_body) = (Origin::of(self.server), false);
        context::for_each(|frame| {
            is_in_body |= frame.is_body();
            frame.go_on();
            frame.log.note_request(origin);
        });
        if is_safe(self.method) || writes::are_read_only() {
            return Ok(Exchange { is_in_body, write: None });
        }
        let fields = Fields { headers: self.headers, target: self.target, body: self.body };
        let stated_key = key_fields::stated_key(self.headers);
        let write = Write {
            needs_key: !is_idempotent(self.method),
            stated_key: stated_key.as_deref(),
            holds_key: &|ledger| fields.hold_key(ledger),
            content: &|| self.content(),
        };
        let write = write.begin().map_err(|_| Interrupted::new(Limit::Key, 0))?;
        if write.reuses_key {
            logs::reused_key(host_and_port(self.server));
        }
        let (url, redirects) = (fingerprint(self.url), Redirects::of(fields.target));
        Ok(Exchange { is_in_body, write: Some(SentWrite { write, url, redirects }) })
    }

    fn content(self) -> u64 {
        let ends = |body: &[u8]| {
            let part = body.len().min(COMPARED_BYTES);
            fingerprint((body.len(), &body[..part], &body[body.len() - part..]))
        };
        fingerprint((self.method, self.server, self.url, self.body.map(ends)))
    }
}

impl Exchange {
    /// Gives its write, unless that is seen to have been redirected. A server may commit and then
    /// redirect, and nothing that follows, nor an error that is made from it, speaks for the write.
    fn end(self, last_url: Option<&str>) -> Option<OpenWrite> {
        let SentWrite { write, url, redirects } = self.write?;
        let last_url = last_url.map(|last| last.split_once('#').map_or(last, |(sent, _)| sent));
        if last_url.is_some_and(|last| fingerprint(last) != url) || redirects.any_since() {
            context::for_each(|frame| frame.ledger.set_last_write(None));
            return None;
        }
        Some(write)
    }

    pub fn answered(self, response: &mut impl AnyResponse) {
        if self.is_in_body {
            response.mark();
        }
        let head = response.head();
        if let Some(write) = self.end(head.url) {
            // A conflict may be with this very write.
            let is_conflict = write.has_key && head.status == CONFLICT;
            if head.is_refusal() && !is_conflict && !HIDES_REDIRECTS {
                writes::refuse(write.id);
            }
        }
        head.note_answer();
    }

    /// A connection that was never made is a refusal, unless a redirect may have come first.
    pub fn failed(self, error: &DynError, failure: Failure) {
        if let Some(write) = self.end(None) {
            // Only reqwest's errors have a URL, and only reqwest follows redirects.
            let is_unsent = match failure.url {
                Some(_) => causes::find::<NotConnected>(error).is_some(),
                None => is_failure_to_connect(error),
            };
            if is_unsent {
                writes::refuse(write.id);
            }
        }
        context::with_innermost(|frame| frame.log.note_failure(failure));
    }
}

/// Whether no connection was made. hyper-util's kinds of error are private, so only its text tells.
fn is_failure_to_connect(error: &DynError) -> bool {
    causes::socket_error(error).is_some_and(|io| io.kind() == ErrorKind::ConnectionRefused)
        || causes::chain(error).any(|cause| causes::text(cause) == "client error (Connect)")
}

/// Notes a request that could not be built, and so wrote nothing.
pub(crate) fn never_sent() {
    context::for_each(|frame| {
        // A keyed attempt that has got further than this may have written unseen.
        if frame.log.server().is_none() {
            frame.ledger.see_keyed_write();
        }
        frame.log.note_success();
    });
}
