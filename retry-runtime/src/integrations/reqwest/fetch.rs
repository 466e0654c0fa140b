//! reqwest in a browser or in Node, where it calls `fetch`.

use super::reqwest;
use crate::integrations::http::response::{AnyResponse, Head};
use crate::values::causes;
use crate::values::failure::Failure;
use crate::values::interrupted::{Interrupted, Limit};
use http::{HeaderValue, Version};
use std::error::Error;

/// The schemes of the URL that says why a call was interrupted.
const TIMED_OUT: &str = "timed-out";
const STOPPED: &str = "stopped";
const HELD_BACK: &str = "held-back";

/// A plain `reqwest::ClientBuilder`, since `fetch` has no timeouts to set. Those of a call still hold.
#[must_use]
pub fn client_builder() -> reqwest::ClientBuilder {
    reqwest::ClientBuilder::new()
}

/// It has no extensions, so its mark is a flag of its first header that `fetch` never sets.
impl AnyResponse for reqwest::Response {
    fn head(&self) -> Head<'_> {
        let url = Some(self.url().as_str());
        Head { status: self.status(), version: Version::HTTP_11, headers: self.headers(), url }
    }

    fn mark(&mut self) {
        self.headers_mut().values_mut().take(1).for_each(|value| value.set_sensitive(true));
    }

    fn is_marked(&self) -> bool {
        self.headers().values().next().is_some_and(HeaderValue::is_sensitive)
    }
}

/// What an error says of the transfer, unless it is about the content.
///
/// `fetch` has one error for a lost connection, a bad certificate and a request that CORS forbids, and
/// reqwest keeps only its text. So all of them are retried.
pub(super) fn transfer_failure(error: &reqwest::Error) -> Option<Failure> {
    if error.is_builder() {
        let scheme = error.url().map(reqwest::Url::scheme);
        let is_timeout = scheme == Some(TIMED_OUT);
        return Some(Failure::caused(is_timeout || scheme == Some(HELD_BACK), is_timeout));
    }
    let thrown = error.source().map(causes::text).filter(|text| text.starts_with("JsValue("))?;
    Some(Failure::caused(true, thrown.contains("reqwest::errors::TimedOut")))
}

/// Here reqwest's error takes no cause of ours, so a URL carries the text.
impl From<Interrupted> for reqwest::Error {
    fn from(interrupted: Interrupted) -> Self {
        let scheme = match interrupted.limit() {
            Limit::Timeout | Limit::Deadline => TIMED_OUT,
            Limit::Signal => STOPPED,
            _ => HELD_BACK,
        };
        let error = reqwest::Client::new().get("").build().expect_err("an empty URL is none");
        match format!("{scheme}: {interrupted}").parse() {
            Ok(url) => error.with_url(url),
            Err(_) => error,
        }
    }
}
