//! Everything that knows reqwest.

mod interrupted;
mod transport;

use super::http::Head;
use reqwest::{ClientBuilder, Response};
use std::time::Duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const READ_TIMEOUT: Duration = Duration::from_secs(10);

classified!(Response, |response| head(response).failure());

pub(crate) fn head(response: &Response) -> Head<'_> {
    Head {
        status: response.status(),
        headers: response.headers(),
        url: Some(response.url().as_str()),
    }
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for reqwest::Response {}
}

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
    ClientBuilder::new().connect_timeout(CONNECT_TIMEOUT).read_timeout(READ_TIMEOUT)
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
pub trait ResponseExt: sealed::Sealed {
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
        head(&self).note();
        self.error_for_status()
    }
}
