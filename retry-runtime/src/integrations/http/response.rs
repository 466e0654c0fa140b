//! What a response says.

use super::waits;
use crate::context::{self, writes};
use crate::integrations::watch::Reply;
use crate::values::failure::{Failure, Origin, Verdict, is_refusal};
use http::header::{CONTENT_LENGTH, TRANSFER_ENCODING};
use http::{Extensions, HeaderMap, Response, StatusCode, Version};

/// The head of any client's response.
#[derive(Clone, Copy)]
pub(crate) struct Head<'a> {
    pub status: StatusCode,
    pub version: Version,
    pub headers: &'a HeaderMap,
    pub extensions: &'a Extensions,
    pub url: Option<&'a str>,
}

/// Marks a response whose request was seen too.
#[derive(Clone, Copy)]
pub(crate) struct Accounted;

classified!(StatusCode, |status| Failure::default().with_status(status.as_u16()));

classified!(Response<B>, |response| Head::of(response).failure(), B);

impl<B> Reply for Response<B> {
    fn note(&self) {
        Head::of(self).note();
    }

    fn is_error(&self) -> bool {
        is_error(self.status())
    }
}

#[inline]
pub(crate) fn is_error(status: StatusCode) -> bool {
    status.is_client_error() || status.is_server_error()
}

impl<'a> Head<'a> {
    pub fn of<B>(response: &'a Response<B>) -> Self {
        let (headers, extensions) = (response.headers(), response.extensions());
        Self {
            status: response.status(),
            version: response.version(),
            headers,
            extensions,
            url: None,
        }
    }

    pub fn failure(self) -> Failure {
        let flag = |name| {
            self.headers.get(name)?.to_str().ok()?.trim().to_ascii_lowercase().parse::<bool>().ok()
        };
        let should_retry = flag("x-should-retry").or_else(|| flag("stripe-should-retry"));
        let asked = waits::read(self.headers, self.status);
        let failure = Failure::default().with_status(self.status.as_u16()).with_url(self.url);
        Failure {
            verdict: if is_error(self.status) {
                should_retry.map(Verdict::from)
            } else {
                Some(Verdict::Permanent)
            },
            // GitHub and others refuse with 403 where the rest say 429.
            is_throttled: failure.is_throttled
                || (self.status == StatusCode::FORBIDDEN && asked.is_limit),
            is_overruled: should_retry.is_some(),
            is_response: true,
            ..failure.with_retry_after(asked.wait)
        }
    }

    /// Whether it says that the request's work was not done.
    pub fn is_refusal(self) -> bool {
        is_refusal(self.status.as_u16())
    }

    /// Shows the running attempts a response whose request they may not have seen.
    pub fn note(self) {
        self.note_answer();
        // Whatever it answers may have written, or have been redirected after it did.
        if self.extensions.get::<Accounted>().is_none() {
            let (origin, is_read_only) = (self.url.map(Origin::of), writes::are_read_only());
            context::for_each(|frame| {
                frame.log.note_server(origin);
                if !is_read_only {
                    frame.ledger.assume_applied();
                }
            });
        }
    }

    pub(super) fn note_answer(self) {
        context::with_innermost(|frame| {
            if is_error(self.status) {
                frame.log.note_failure(self.failure());
            } else {
                frame.log.note_response(self.has_length(), waits::stated(self.headers));
            }
        });
    }

    /// Any other body ends when its connection does, so a cut can't be told from its end.
    pub fn has_length(self) -> bool {
        self.version >= Version::HTTP_2
            || self.status == StatusCode::NO_CONTENT
            || [CONTENT_LENGTH, TRANSFER_ENCODING]
                .iter()
                .any(|name| self.headers.contains_key(name))
    }
}
