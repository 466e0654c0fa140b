//! The rules of HTTP, on the types of the `http` crate, so that every client shares them.

mod retry_after;

use crate::ambient::stack;
use crate::values::failure::{Failure, Origin, Verdict};
use crate::values::key::IdempotencyKey;
use http::{HeaderMap, StatusCode};

/// The head of any client's response.
#[derive(Clone, Copy)]
pub(crate) struct Head<'a> {
    pub status: StatusCode,
    pub headers: &'a HeaderMap,
    pub url: Option<&'a str>,
}

classified!(StatusCode, |status| status_failure(*status));

pub(crate) fn status_failure(status: StatusCode) -> Failure {
    Failure {
        is_refused: status.is_client_error(),
        ..Failure::default().with_status(status.as_u16())
    }
}

#[inline]
pub(crate) fn is_error(status: StatusCode) -> bool {
    status.is_client_error() || status.is_server_error()
}

impl Head<'_> {
    pub fn failure(self) -> Failure {
        let flag = |name| {
            self.headers.get(name)?.to_str().ok()?.trim().to_ascii_lowercase().parse::<bool>().ok()
        };
        let should_retry = flag("x-should-retry").or_else(|| flag("stripe-should-retry"));
        let verdict = if is_error(self.status) {
            should_retry.map(Verdict::from)
        } else {
            Some(Verdict::Permanent)
        };
        let failure = status_failure(self.status)
            .with_url(self.url)
            .with_retry_after(retry_after::read(self.headers));
        Failure { verdict, is_overruled: should_retry.is_some(), is_response: true, ..failure }
    }

    /// Shows the response to the attempts that are running.
    pub fn note(self) {
        stack::with_frames(|frames| {
            let Some(innermost) = frames.last_mut() else { return };
            if is_error(self.status) {
                return innermost.seen.add_failure(self.failure());
            }
            innermost.seen.add_success();
            let origin = self.url.map(Origin::of);
            for frame in frames {
                (frame.seen.origin, frame.seen.may_have_written) = (origin, true);
            }
        });
    }
}

impl TryFrom<&IdempotencyKey> for http::HeaderValue {
    type Error = http::header::InvalidHeaderValue;

    fn try_from(key: &IdempotencyKey) -> Result<Self, Self::Error> {
        let mut value = Self::from_str(key.as_str())?;
        value.set_sensitive(true);
        Ok(value)
    }
}
