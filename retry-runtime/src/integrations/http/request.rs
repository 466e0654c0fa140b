//! What a request risks, and what its answer then proves.

use super::response::Head;
use crate::context;
use crate::context::writes::{self, OpenWrite, Write};
use crate::engine::ledger::Ledger;
use crate::telemetry::logs;
use crate::values::failure::{CONFLICT, Failure, Origin, host_and_port, split_url};
use crate::values::fingerprint;
use crate::values::interrupted::{Interrupted, Limit};
use crate::values::key_text::{FORM_LENGTHS, mentions};
use http::{HeaderMap, HeaderValue, Method};

/// So much of a body tells it from another.
const COMPARED_BYTES: usize = 64 * 1024;

/// Any client's request.
#[derive(Clone, Copy)]
pub(crate) struct Outgoing<'a> {
    pub method: &'a Method,
    /// The whole URL, or if the client follows no redirects, its path and query.
    pub url: &'a str,
    pub server: &'a str,
    pub headers: &'a HeaderMap,
    /// `None` if it can't be inspected.
    pub body: Option<&'a [u8]>,
}

/// A request that has been sent. If it is dropped, its outcome stays unknown.
#[derive(Default)]
pub(crate) struct Exchange {
    /// Whether a body may look at the response again, which must then be marked as `Accounted`.
    pub is_in_body: bool,
    write: Option<OpenWrite>,
    url: u64,
}

/// A response's URL has lost it, since it is never sent.
fn without_fragment(url: &str) -> &str {
    url.split_once('#').map_or(url, |(sent, _)| sent)
}

impl Outgoing<'_> {
    /// Shows the request to the running attempts, which may refuse it.
    pub fn begin(self) -> Result<Exchange, Interrupted> {
        let (origin, mut is_in_body) = (Origin::of(self.server), false);
        context::for_each(|frame| {
            is_in_body |= frame.is_body();
            frame.log.note_request(origin);
        });
        if self.method.is_safe() {
            return Ok(Exchange { is_in_body, ..Exchange::default() });
        }
        let write = Write {
            needs_key: !self.method.is_idempotent(),
            stated_key: self
                .headers
                .get("idempotency-key")
                .map(HeaderValue::as_bytes)
                .map(unquoted),
            holds_key: &|ledger| self.carries(ledger),
            content: &|| self.content(),
        };
        let write = write.begin().map_err(|_| Interrupted::new(Limit::Key, 0))?;
        if write.reuses_key {
            logs::reused_key(host_and_port(self.server));
        }
        Ok(Exchange {
            is_in_body,
            write: Some(write),
            url: fingerprint(without_fragment(self.url)),
        })
    }

    fn carries(self, ledger: &Ledger) -> bool {
        let Some(body) = self.body else { return true };
        let target = without_fragment(split_url(self.url).1);
        let mut places =
            self.headers.values().map(HeaderValue::as_bytes).chain([target.as_bytes()]);
        let key = ledger.key().map_or("", |key| key);
        let holds = |text: &[u8]| {
            mentions(text, key)
                || FORM_LENGTHS
                    .iter()
                    .any(|&length| text.windows(length).any(|form| ledger.is_own_key(form)))
        };
        places.any(holds) || holds(body)
    }

    fn content(self) -> u64 {
        let body = self.body.map(|body| (body.len(), &body[..body.len().min(COMPARED_BYTES)]));
        fingerprint((self.method, self.server, self.url, body))
    }
}

fn unquoted(key: &[u8]) -> &[u8] {
    key.strip_prefix(b"\"").and_then(|key| key.strip_suffix(b"\"")).unwrap_or(key)
}

impl Exchange {
    pub fn answered(self, head: Head<'_>) {
        if let Some(write) = self.write {
            // A server may commit and then redirect. A conflict may be with this very write.
            let is_direct =
                head.url.is_none_or(|url| fingerprint(without_fragment(url)) == self.url);
            let is_conflict = write.has_key && head.status == CONFLICT;
            if head.status.is_client_error() && is_direct && !is_conflict {
                writes::refuse(write.id);
            }
        }
        head.note_answer();
    }

    /// Not even a refused connection proves that nothing was written: it may follow a redirect.
    pub fn failed(self, failure: Failure) {
        context::with_innermost(|frame| frame.log.note_failure(failure));
    }
}

/// Notes a request that could not be built, and so wrote nothing.
pub(crate) fn never_sent() {
    context::for_each(|frame| {
        frame.ledger.see_keyed_write();
        frame.log.note_success();
    });
}

#[test]
fn requests_are_told_apart_by_the_start_of_their_bodies() {
    let content = |changed: usize| {
        let (mut body, headers) = (vec![0; 70_000], &HeaderMap::new());
        body[changed] = 1;
        Outgoing { method: &Method::POST, url: "/", server: "", headers, body: Some(&body) }
            .content()
    };
    assert!(content(65_535) != content(65_536) && content(65_536) == content(65_537));
}
