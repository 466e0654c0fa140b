//! What a `reqwest::Error` says. Its own predicates say too little, so the causes decide.

use super::reqwest;
use crate::integrations::http::transport;
use crate::values::causes;
use crate::values::classify::Classify as _;
use crate::values::failure::Failure;
use crate::values::interrupted::Interrupted;
use std::error::Error;

classified_error!(reqwest::Error, |error| failure(error)
    .with_url(error.url().map(reqwest::Url::as_str)));

fn failure(error: &reqwest::Error) -> Failure {
    if let Some(status) = error.status() {
        return status.failure();
    }
    if let Some(interrupted) = Interrupted::find(error) {
        return interrupted.failure();
    }
    if error.is_timeout() {
        return Failure::caused(true, true);
    }
    // A cut transfer is a decode error as bad JSON and bad gzip are, but it comes from hyper.
    if error.is_decode() && causes::find::<hyper::Error>(error).is_none() {
        return Failure {
            ends_early: causes::chain(error).any(causes::ends_early),
            ..Failure::default()
        };
    }
    // The error's own text is left out, since it holds the URL.
    let cause = error.source().filter(|_| !error.is_builder() && !error.is_redirect());
    let is_our_body = error.is_body() && causes::find::<hyper::Error>(error).is_none();
    cause.filter(|_| !is_our_body).map_or_else(|| Failure::caused(false, false), transport::failure)
}
