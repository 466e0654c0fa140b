//! A tower layer that retries `http` requests.

use super::future::{BoxError, RetryFuture};
use crate::drivers::options::Site;
use crate::integrations::http::resend::{Resender, layer_options};
use crate::values::policy::{Policy, Settings};
use http::{Request, Response};
use http_body::Body;
use std::task::{Context, Poll};
use tower_layer::Layer;
use tower_service::Service;

/// Retries a service of `http` requests, as `#[retry]` would.
///
/// It resends a body that is `Clone` and of a known length, and any other with
/// [`copy_with`](Self::copy_with).
///
/// A POST or a PATCH is retried only if it has an `Idempotency-Key` header, or was refused. Errors
/// are boxed, and judged by their causes. The layer shares its retries with any `#[retry]` around it.
///
/// ```
/// use retry_runtime::{Policy, RetryLayer};
/// use tower::{ServiceBuilder, ServiceExt};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), tower::BoxError> {
/// let service = ServiceBuilder::new()
///     .layer(RetryLayer::new(Policy::DEFAULT))
///     .service_fn(|_: http::Request<String>| async { std::io::Result::Ok(http::Response::new("hi")) });
/// assert_eq!(*service.oneshot(http::Request::default()).await?.body(), "hi");
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
pub struct RetryLayer<C = Cloned>(Resender, C);

/// The service that a [`RetryLayer`] makes.
#[derive(Debug, Clone)]
pub struct RetryService<S, C = Cloned> {
    inner: S,
    layer: RetryLayer<C>,
}

/// Copies a request with `Clone`.
#[derive(Debug, Clone, Copy)]
pub struct Cloned;

/// How the layer gets the request for each attempt.
pub trait CopyRequest<B>: Clone + Send + Sync + 'static {
    /// `None` if the request can be sent only once.
    fn copy(&self, request: &Request<B>) -> Option<Request<B>>;

    /// What must stay the same for a copy to have the same body.
    fn length(&self, _: &B) -> Option<u64> {
        None
    }
}

/// The clones of a stream may share one position, which shows only in its length.
impl<B: Body + Clone> CopyRequest<B> for Cloned {
    fn copy(&self, request: &Request<B>) -> Option<Request<B>> {
        self.length(request.body()).map(|_| request.clone())
    }

    fn length(&self, body: &B) -> Option<u64> {
        body.size_hint().exact()
    }
}

impl<B, F> CopyRequest<B> for F
where
    F: Fn(&Request<B>) -> Option<Request<B>> + Clone + Send + Sync + 'static,
{
    fn copy(&self, request: &Request<B>) -> Option<Request<B>> {
        self(request)
    }
}

impl RetryLayer {
    /// One with this policy.
    #[must_use]
    pub fn new(policy: Policy) -> Self {
        static SITE: Site = Site::new("RetryLayer", Settings::DEFAULT, 0);
        Self(Resender::new(&SITE, policy), Cloned)
    }

    /// Makes each attempt's request with `copy`, which must give the whole body every time. If it gives
    /// `None`, the request is sent once.
    ///
    /// ```
    /// use retry_runtime::{Policy, RetryLayer};
    ///
    /// let layer = RetryLayer::new(Policy::DEFAULT)
    ///     .copy_with(|request: &http::Request<Vec<u8>>| Some(request.clone()));
    /// ```
    #[must_use]
    pub fn copy_with<B, F>(self, copy: F) -> RetryLayer<F>
    where
        F: Fn(&Request<B>) -> Option<Request<B>> + Clone + Send + Sync + 'static,
    {
        RetryLayer(self.0, copy)
    }
}

impl<C> RetryLayer<C> {
    layer_options!();
}

impl<S, C: Clone> Layer<S> for RetryLayer<C> {
    type Service = RetryService<S, C>;

    fn layer(&self, inner: S) -> Self::Service {
        RetryService { inner, layer: self.clone() }
    }
}

impl<S, C, B, R> Service<Request<B>> for RetryService<S, C>
where
    S: Service<Request<B>, Response = Response<R>, Error: Into<BoxError>, Future: Send>
        + Clone
        + Send
        + 'static,
    C: CopyRequest<B>,
    B: Send + 'static,
    R: 'static,
{
    type Response = Response<R>;
    type Error = BoxError;
    type Future = RetryFuture<S, C, B>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.inner.poll_ready(cx).map_err(Into::into)
    }

    #[inline]
    fn call(&mut self, request: Request<B>) -> Self::Future {
        // Only the service that was polled is ready, and not its clone.
        let clone = self.inner.clone();
        let ready = std::mem::replace(&mut self.inner, clone);
        RetryFuture::new(ready, self.layer.0.clone(), self.layer.1.clone(), request)
    }
}
