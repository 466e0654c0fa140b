//! Everything that knows reqwest. Each supported version gets this module, under its own name.

mod errors;
pub(crate) mod exchange;
mod interrupted;
mod multipart;

use super::reqwest;
use std::time::Duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const READ_TIMEOUT: Duration = Duration::from_secs(120);
/// A peer that is silent for one such gap is probed, and is dead after as many more.
const KEEP_ALIVE_GAP: Duration = Duration::from_secs(10);
const KEEP_ALIVE_PROBES: u32 = 3;

/// A `reqwest::ClientBuilder` with timeouts, which a default client lacks.
///
/// It allows 3 s to connect and 2 minutes for each read, and finds a dead peer within 40 s by TCP
/// keep-alives. reqwest's first read lasts from `send()` to the response's headers, so it includes
/// the upload. The builder's own methods change any of these.
///
/// ```
/// use std::time::Duration;
///
/// let http = retry_runtime::client_builder().read_timeout(Duration::from_secs(30)).build()?;
/// # Ok::<(), reqwest::Error>(())
/// ```
pub fn client_builder() -> reqwest::ClientBuilder {
    reqwest::ClientBuilder::new()
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(READ_TIMEOUT)
        .tcp_keepalive(KEEP_ALIVE_GAP)
        .tcp_keepalive_interval(KEEP_ALIVE_GAP)
        .tcp_keepalive_retries(KEEP_ALIVE_PROBES)
}
