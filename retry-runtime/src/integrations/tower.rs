//! A tower layer that retries `http` requests.

use super::http::request::Outgoing;
use super::http::resend::{Resender, Sites, forbid_resend, layer_options};
use super::http::response::{Accounted, Head};
use super::http::time_left;
use super::watch::judge_responses;
use crate::drivers::operation::{Operation, OperationError};
use crate::drivers::results::ValueJudge;
use crate::telemetry::redact::Text;
use crate::values::causes::failure_of;
use crate::values::failure::Failure;
use crate::values::interrupted::Interrupted;
use crate::values::policy::Policy;
use http::header::HOST;
use http::uri::PathAndQuery;
use http::{Request, Response};
use http_body::Body;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use tower_layer::Layer;
use tower_service::Service;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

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
    layer: Arc<RetryLayer<C>>,
}

/// Copies a request with `Clone`.
#[derive(Debug, Clone, Copy)]
pub struct Cloned;

/// How the layer gets the request for each attempt.
pub trait CopyRequest<B>: Send + Sync + 'static {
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
    F: Fn(&Request<B>) -> Option<Request<B>> + Send + Sync + 'static,
{
    fn copy(&self, request: &Request<B>) -> Option<Request<B>> {
        self(request)
    }
}

impl RetryLayer {
    /// One with this policy.
    #[must_use]
    pub fn new(policy: Policy) -> Self {
        Self(Resender::new(policy), Cloned)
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
        RetryService { inner, layer: Arc::new(self.clone()) }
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
    type Future = Pin<Box<dyn Future<Output = Result<Response<R>, BoxError>> + Send>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.inner.poll_ready(cx).map_err(Into::into)
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        static SITES: Sites = Sites::new("RetryLayer");
        // Only the service that was polled is ready, and not its clone.
        let clone = self.inner.clone();
        let ready = std::mem::replace(&mut self.inner, clone);
        let (layer, spare) = (Arc::clone(&self.layer), ready.clone());
        Box::pin(async move {
            let RetryLayer(resender, copier) = &*layer;
            let resend = resender.of(&SITES, outgoing(&request));
            let length = copier.length(request.body());
            let mut called = Called {
                ready: Some(ready),
                spare,
                copier,
                request: Some(request),
                length,
                sends_time_left: resender.sends_time_left,
            };
            resend.run(&mut called).await
        })
    }
}

fn outgoing<B>(request: &Request<B>) -> Outgoing<'_> {
    let (uri, headers) = (request.uri(), request.headers());
    let authority = uri.authority().and_then(|all| all.as_str().rsplit('@').next());
    Outgoing {
        method: request.method(),
        url: uri.path_and_query().map_or("", PathAndQuery::as_str),
        server: authority.or_else(|| headers.get(HOST)?.to_str().ok()).unwrap_or(""),
        headers,
        body: None,
    }
}

struct Called<'a, S, C, B> {
    ready: Option<S>,
    /// Each retry uses a clone, since a service whose `poll_ready` has failed must be discarded.
    spare: S,
    copier: &'a C,
    request: Option<Request<B>>,
    length: Option<u64>,
    sends_time_left: bool,
}

impl<S, C: CopyRequest<B>, B> Called<'_, S, C, B> {
    /// Drops a request whose body an attempt has used up.
    fn check_body(&mut self) {
        self.request.take_if(|request| self.copier.length(request.body()) != self.length);
        if self.request.is_none() {
            forbid_resend();
        }
    }

    fn next_request(&mut self) -> Result<Request<B>, BoxError> {
        // A connection may have gone on reading during the wait.
        self.check_body();
        let copy = self.request.as_ref().and_then(|request| self.copier.copy(request));
        let request = copy.or_else(|| {
            forbid_resend();
            self.request.take()
        });
        request.ok_or_else(|| "an earlier attempt has used up the request's body".into())
    }
}

impl<S, C, B, R> Operation for Called<'_, S, C, B>
where
    S: Service<Request<B>, Response = Response<R>, Error: Into<BoxError>, Future: Send>
        + Clone
        + Send,
    C: CopyRequest<B>,
    B: Send,
{
    type Value = Response<R>;
    type Error = BoxError;

    fn values<'a>() -> ValueJudge<'a, Response<R>> {
        judge_responses()
    }

    /// Copies that ran side by side could share the position of a body that is not empty.
    fn fork(&mut self) -> Option<Self> {
        let request = self.request.as_ref().filter(|_| self.length.unwrap_or(0) == 0)?;
        let request = Some(self.copier.copy(request)?);
        Some(Self { ready: self.ready.take(), spare: self.spare.clone(), request, ..*self })
    }

    async fn attempt(&mut self) -> Result<Response<R>, BoxError> {
        let mut service = if let Some(ready) = self.ready.take() {
            ready
        } else {
            let mut service = self.spare.clone();
            poll_fn(|cx| service.poll_ready(cx).map_err(Into::into)).await?;
            service
        };
        let mut request = self.next_request()?;
        if self.sends_time_left {
            time_left::add(request.headers_mut());
        }
        let exchange = outgoing(&request).begin()?;
        let result = service.call(request).await.map_err(Into::into);
        self.check_body();
        match result {
            Ok(mut response) => {
                if exchange.is_in_body {
                    response.extensions_mut().insert(Accounted);
                }
                exchange.answered(Head::of(&response));
                Ok(response)
            }
            Err(error) => {
                exchange.failed(&*error, error.judge());
                Err(error)
            }
        }
    }
}

impl OperationError for BoxError {
    fn judge(&self) -> Failure {
        failure_of(&**self)
    }

    fn describe(&self, text: &mut Text) {
        text.push_error(&**self);
    }

    fn interrupted(interrupted: Interrupted) -> Self {
        interrupted.into()
    }
}
