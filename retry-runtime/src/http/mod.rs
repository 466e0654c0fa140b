//! Everything that knows reqwest.

mod interrupted;
mod retry_after;
pub(crate) mod status;
mod transport;

use crate::context::Relevance;
use reqwest::{ClientBuilder, Response};
use std::time::Duration;

/// A `reqwest::ClientBuilder` with timeouts, which a default client lacks.
///
/// It allows 3 s to connect and 10 s for each read. Its own methods change either.
///
/// ```
/// use std::time::Duration;
///
/// let http = retry_runtime::client_builder().read_timeout(Duration::from_secs(30)).build()?;
/// # Ok::<(), reqwest::Error>(())
/// ```
pub fn client_builder() -> ClientBuilder {
    ClientBuilder::new()
        .connect_timeout(Duration::from_secs(3))
        .read_timeout(Duration::from_secs(10))
}

/// `error_for_status` for helpers, which `#[retry]` can't see into.
///
/// ```
/// use retry_runtime::ResponseExt;
///
/// async fn send(request: reqwest::RequestBuilder) -> reqwest::Result<String> {
///     request.send().await?.check_status()?.text().await
/// }
/// ```
pub trait ResponseExt {
    /// Like `error_for_status`, but first shows Retry-After and the should-retry headers to the
    /// attempt that is running.
    ///
    /// # Errors
    ///
    /// If the status is 400 to 599.
    fn check_status(self) -> reqwest::Result<Response>;
}

impl ResponseExt for Response {
    fn check_status(self) -> reqwest::Result<Response> {
        status::note(&self, Relevance::ThisPoll);
        self.error_for_status()
    }
}
