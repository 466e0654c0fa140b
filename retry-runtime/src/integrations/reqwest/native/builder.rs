//! A client with timeouts, which also shows what a write needs to count as refused.

use super::reqwest::{self, redirect};
use super::target_of;
use crate::integrations::http::redirects::{NotConnected, Redirects};
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::time::Duration;
use tower_layer::layer_fn;
use tower_service::Service;

/// A resolver waits 5 s for a name server before it asks the next.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(120);
/// A peer that is silent for one such gap is probed, and is dead after as many more.
const KEEP_ALIVE_GAP: Duration = Duration::from_secs(10);
const KEEP_ALIVE_PROBES: u32 = 3;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A `reqwest::ClientBuilder` with timeouts, which a default client lacks.
///
/// It allows 10 s to connect and 2 minutes for each read, and finds a dead peer within 40 s by TCP
/// keep-alives. reqwest's first read lasts from `send()` to the response's headers, so it includes
/// the upload. The builder's own methods change any of these.
///
/// Its client also shows whether a request was redirected, so that a POST which could not connect is
/// known to be unsent, and is retried. A `redirect` policy of your own ends that.
///
/// ```
/// use std::time::Duration;
///
/// let http = retry_runtime::client_builder().read_timeout(Duration::from_secs(30)).build()?;
/// # Ok::<(), reqwest::Error>(())
/// ```
pub fn client_builder() -> reqwest::ClientBuilder {
    let usual = Arc::new(redirect::Policy::default());
    let policy = Arc::downgrade(&usual);
    let count = move |attempt: redirect::Attempt<'_>| {
        if let Some(first) = attempt.previous().first() {
            Redirects::of(target_of(first)).add();
        }
        usual.redirect(attempt)
    };
    reqwest::ClientBuilder::new()
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(READ_TIMEOUT)
        .tcp_keepalive(KEEP_ALIVE_GAP)
        .tcp_keepalive_interval(KEEP_ALIVE_GAP)
        .tcp_keepalive_retries(KEEP_ALIVE_PROBES)
        .redirect(redirect::Policy::custom(count))
        .connector_layer(layer_fn(move |inner| Connector { inner, policy: policy.clone() }))
}

/// Marks its errors, for as long as the policy that counts redirects has not been replaced.
#[derive(Clone)]
struct Connector<S> {
    inner: S,
    policy: Weak<redirect::Policy>,
}

impl<S: Service<R, Error = BoxError, Future: Send + 'static>, R> Service<R> for Connector<S> {
    type Response = S::Response;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<S::Response, BoxError>> + Send>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.inner.poll_ready(cx)
    }

    fn call(&mut self, request: R) -> Self::Future {
        let (connecting, counts_redirects) =
            (self.inner.call(request), self.policy.strong_count() > 0);
        Box::pin(async move {
            connecting
                .await
                .map_err(|error| if counts_redirects { NotConnected(error).into() } else { error })
        })
    }
}
