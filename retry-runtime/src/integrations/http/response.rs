//! What a response says.

use super::time_left::OUT_OF_TIME;
use super::waits;
use crate::context::{self, writes};
use crate::integrations::watch::Reply;
use crate::values::failure::{Failure, Verdict, is_refusal};
use crate::values::origin::Origin;
use http::header::{CONTENT_LENGTH, RETRY_AFTER, TRANSFER_ENCODING};
use http::{HeaderMap, Response, StatusCode, Version};

/// The errors that the standard retry mode of AWS's SDKs counts as throttling.
const AWS_THROTTLING: [&str; 14] = [
    "BandwidthLimitExceeded",
    "EC2ThrottledException",
    "LimitExceededException",
    "PriorRequestNotComplete",
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
    "RequestThrottled",
    "RequestThrottledException",
    "SlowDown",
    "ThrottledException",
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
    "TransactionInProgressException",
];
/// Adyen sends it while an earlier request with the same key is still running.
const ADYEN_TRANSIENT: &str = "transient-error";

/// The head of any client's response.
#[derive(Clone, Copy)]
pub(crate) struct Head<'a> {
    pub status: StatusCode,
    pub version: Version,
    pub headers: &'a HeaderMap,
    pub url: Option<&'a str>,
}

/// Any client's response.
pub(crate) trait AnyResponse {
    fn head(&self) -> Head<'_>;
    /// Says that its request was seen too.
    fn mark(&mut self);
    fn is_marked(&self) -> bool;
}

/// The mark of a response that has extensions.
#[derive(Clone, Copy)]
pub(crate) struct Accounted;

classified!(StatusCode, |status| Failure::default().with_status(status.as_u16()));

classified!(Response<B>, |response| response.head().failure(), B);

impl<B> AnyResponse for Response<B> {
    fn head(&self) -> Head<'_> {
        Head { status: self.status(), version: self.version(), headers: self.headers(), url: None }
    }

    fn mark(&mut self) {
        self.extensions_mut().insert(Accounted);
    }

    fn is_marked(&self) -> bool {
        self.extensions().get::<Accounted>().is_some()
    }
}

impl<B> Reply for Response<B> {
    fn note(&self) {
        self.head().note(self.is_marked());
    }

    fn is_error(&self) -> bool {
        is_error(self.status())
    }
}

#[inline]
pub(crate) fn is_error(status: StatusCode) -> bool {
    status.is_client_error() || status.is_server_error()
}

impl Head<'_> {
    pub fn failure(self) -> Failure {
        let should_retry = self
            .flag("x-should-retry")
            .or_else(|| self.flag("stripe-should-retry"))
            .or_else(|| self.flag(ADYEN_TRANSIENT).filter(|&is_transient| is_transient));
        let asked = waits::read(self.headers, self.status);
        let failure = Failure::default().with_status(self.status.as_u16()).with_url(self.url);
        Failure {
            verdict: if is_error(self.status) {
                should_retry.map(Verdict::from)
            } else {
                Some(Verdict::Permanent)
            },
            is_throttled: failure.is_throttled || self.is_throttling(&asked),
            is_overruled: should_retry.is_some(),
            is_out_of_time: self.headers.contains_key(OUT_OF_TIME),
            is_response: true,
            ..failure.with_retry_after(asked.wait)
        }
    }

    fn flag(self, name: &str) -> Option<bool> {
        self.headers.get(name)?.to_str().ok()?.trim().to_ascii_lowercase().parse().ok()
    }

    /// Whether it says what others say with 429.
    fn is_throttling(self, asked: &waits::Asked) -> bool {
        // The name may have a namespace before it, and a URL after.
        let aws_type = self.headers.get("x-amzn-errortype").and_then(|name| name.to_str().ok());
        let is_aws = aws_type
            .is_some_and(|name| name.split([':', '#']).any(|part| AWS_THROTTLING.contains(&part)));
        match self.status {
            // As from GitHub.
            StatusCode::FORBIDDEN if asked.is_limit => true,
            StatusCode::PAYLOAD_TOO_LARGE => self.headers.contains_key(RETRY_AFTER),
            status => {
                is_error(status) && (is_aws || self.headers.contains_key("x-envoy-overloaded"))
            }
        }
    }

    /// Whether it says that the request's work was not done.
    pub fn is_refusal(self) -> bool {
        is_refusal(self.status.as_u16()) && self.flag(ADYEN_TRANSIENT) != Some(true)
    }

    /// Shows the running attempts a response whose request they may not have seen.
    pub fn note(self, is_accounted: bool) {
        self.note_answer();
        // Whatever it answers may have written, or have been redirected after it did.
        if !is_accounted {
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
