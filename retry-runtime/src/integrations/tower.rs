//! A tower layer that retries `http` requests.

use super::http::request::Outgoing;
use super::http::resend::{Resender, guard_options};
use super::http::response::{Accounted, Head};
use super::watch::judge_responses;
use crate::drivers::operation::{Operation, OperationError};
use crate::drivers::options::Site;
use crate::drivers::results::ValueJudge;
use crate::telemetry::redact::Text;
use crate::values::causes::failure_of;
use crate::values::failure::Failure;
use crate::values::interrupted::Interrupted;
use crate::values::policy::{Policy, Settings};
use http::uri::PathAndQuery;
use http::{Request, Response};
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use tower_layer::Layer;
use tower_service::Service;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Retries a service of `http` requests whose body is `Clone`, as `#[retry]` would.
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
pub struct RetryLayer(Resender);

/// The service that a [`RetryLayer`] makes.
#[derive(Debug, Clone)]
pub struct RetryService<S> {
    inner: S,
    resender: Arc<Resender>,
}

impl RetryLayer {
    /// One with this policy.
    #[must_use]
    pub fn new(policy: Policy) -> Self {
        Self(Resender::new(policy))
    }

    guard_options!();
}

impl<S> Layer<S> for RetryLayer {
    type Service = RetryService<S>;

    fn layer(&self, inner: S) -> Self::Service {
        RetryService { inner, resender: Arc::new(self.0.clone()) }
    }
}

impl<S, B, R> Service<Request<B>> for RetryService<S>
where
    S: Service<Request<B>, Response = Response<R>, Error: Into<BoxError>, Future: Send>
        + Clone
        + Send
        + 'static,
    B: Clone + Send + 'static,
    R: 'static,
{
    type Response = Response<R>;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<Response<R>, BoxError>> + Send>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.inner.poll_ready(cx).map_err(Into::into)
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        static SITE: Site = Site::new("RetryLayer", Settings::DEFAULT, Site::LAYER);
        // Only the service that was polled is ready, and not its clone.
        let clone = self.inner.clone();
        let ready = std::mem::replace(&mut self.inner, clone);
        let resender = Arc::clone(&self.resender);
        let mut called = Called { spare: ready.clone(), ready: Some(ready), request };
        Box::pin(async move { resender.run(&SITE, &mut called).await })
    }
}

struct Called<S, B> {
    ready: Option<S>,
    /// Each retry uses a clone, since a service whose `poll_ready` has failed must be discarded.
    spare: S,
    request: Request<B>,
}

impl<S, B, R> Operation for Called<S, B>
where
    S: Service<Request<B>, Response = Response<R>, Error: Into<BoxError>, Future: Send>
        + Clone
        + Send,
    B: Clone + Send,
{
    type Value = Response<R>;
    type Error = BoxError;

    fn values<'a>() -> ValueJudge<'a, Response<R>> {
        judge_responses()
    }

    async fn attempt(&mut self) -> Result<Response<R>, BoxError> {
        let mut service = if let Some(ready) = self.ready.take() {
            ready
        } else {
            let mut service = self.spare.clone();
            poll_fn(|cx| service.poll_ready(cx).map_err(Into::into)).await?;
            service
        };
        let uri = self.request.uri();
        let exchange = Outgoing {
            method: self.request.method(),
            url: uri.path_and_query().map_or("", PathAndQuery::as_str),
            server: uri.authority().and_then(|all| all.as_str().rsplit('@').next()).unwrap_or(""),
            headers: self.request.headers(),
            body: None,
        }
        .begin()?;
        match service.call(self.request.clone()).await.map_err(Into::into) {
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
