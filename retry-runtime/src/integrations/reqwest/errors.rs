//! What a `reqwest::Error` says. Its own predicates say too little, so the causes decide.

use super::{backend, reqwest};
use crate::values::causes;
use crate::values::classify::Classify as _;
use crate::values::failure::Failure;
use crate::values::interrupted::Interrupted;

classified_error!(reqwest::Error, |error| failure(error)
    .with_url(error.url().filter(|url| url.has_host()).map(reqwest::Url::as_str)));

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
    match backend::transfer_failure(error) {
        Some(failure) => Failure { ends_early: error.is_decode() || error.is_body(), ..failure },
        None => Failure {
            ends_early: causes::chain(error).any(causes::ends_early),
            ..Failure::default()
        },
    }
}
