//! A tower layer for servers, which carries a caller's deadline in and its own retries out.

use crate::context::scope::{Change, Handler, Scope, Scoped};
use crate::context::within::Deadline;
use crate::integrations::http::time_left::{self, OUT_OF_TIME};
use crate::platform::Clock;
use http::{HeaderValue, Request, Response};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};
use std::time::Duration;
use tower_layer::Layer;
use tower_service::Service;

/// The answer gets this part of the caller's time to reach it, but no more than so long.
const RESERVED_PART: u32 = 10;
const MOST_RESERVED: Duration = Duration::from_secs(1);

/// Makes the retried calls of an axum, hyper or tonic server part of their caller's call.
///
/// It runs each handler [`within`](crate::within) a little less than the caller's `grpc-timeout` or
/// `x-envoy-expected-rq-timeout-ms`. If a call in the handler has used up its retries, or was told not to
/// retry, a 5xx answer gets `X-Should-Retry: false`, and a gRPC error a negative pushback. So the
/// retries of a chain of services don't multiply.
///
/// ```
/// use retry_runtime::{ServerLayer, time_left};
/// use std::time::Duration;
/// use tower::{ServiceBuilder, ServiceExt};
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() -> Result<(), tower::BoxError> {
/// let service = ServiceBuilder::new()
///     .layer(ServerLayer::new().deadline(Duration::from_secs(30)))
///     .service_fn(async |_| std::io::Result::Ok(http::Response::new(time_left())));
/// let request = http::Request::builder().header("grpc-timeout", "1S").body(())?;
/// assert_eq!(*service.oneshot(request).await?.body(), Some(Duration::from_millis(900)));
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Copy, Default)]
pub struct ServerLayer {
    deadline: Option<Duration>,
}

/// The service that a [`ServerLayer`] makes.
#[derive(Debug, Clone)]
pub struct ServerService<S> {
    inner: S,
    layer: ServerLayer,
}

impl ServerLayer {
    /// One without a deadline of its own.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Limits the retried calls of every handler, however long its caller would wait.
    #[must_use]
    pub fn deadline(self, time: Duration) -> Self {
        Self { deadline: Some(time) }
    }
}

impl<S> Layer<S> for ServerLayer {
    type Service = ServerService<S>;

    fn layer(&self, inner: S) -> Self::Service {
        ServerService { inner, layer: *self }
    }
}

/// The layer's own deadline, and the caller's.
struct Begin([Option<Deadline>; 2]);

impl Change for Begin {
    fn apply(&self, scope: &mut Scope) {
        self.0.into_iter().flatten().for_each(|deadline| deadline.apply(scope));
        scope.handler = Some(Arc::default());
    }
}

type Finish<T> = fn(T, &Scope) -> T;

pin_project_lite::pin_project! {
    /// The future of a [`ServerService`].
    pub struct ServerFuture<F: Future> {
        #[pin]
        handler: Scoped<F, Begin, Finish<F::Output>>,
    }
}

impl<F: Future> Future for ServerFuture<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.project().handler.poll(cx)
    }
}

impl<S: Service<Request<B>, Response = Response<R>>, B, R> Service<Request<B>>
    for ServerService<S>
{
    type Response = Response<R>;
    type Error = S::Error;
    type Future = ServerFuture<S::Future>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(cx)
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let callers = time_left::stated(request.headers()).map(|time| {
            let reserved = MOST_RESERVED.min(time / RESERVED_PART);
            Deadline::new(time.saturating_sub(reserved), Clock::Async, true)
        });
        let own = self.layer.deadline.map(|time| Deadline::new(time, Clock::Async, false));
        let finish: Finish<Result<Response<R>, S::Error>> = |mut result, scope| {
            if let (Ok(response), Some(handler)) = (&mut result, &scope.handler) {
                mark(response, handler);
            }
            result
        };
        ServerFuture {
            handler: Scoped::new(self.inner.call(request), Begin([own, callers]), finish),
        }
    }
}

fn mark<R>(response: &mut Response<R>, handler: &Handler) {
    let (name, value) = match response.headers().get("grpc-status") {
        Some(code) if code != "0" => ("grpc-retry-pushback-ms", "-1"),
        _ if response.status().is_server_error() => ("x-should-retry", "false"),
        _ => return,
    };
    if handler.has_given_up.load(Relaxed) {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    if handler.is_out_of_time.load(Relaxed) {
        response.headers_mut().insert(OUT_OF_TIME, HeaderValue::from_static("true"));
    }
}
