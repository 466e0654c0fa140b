//! `reqwest-middleware`: its errors, its requests, and a middleware that retries.

use super::http::methods::is_safe;
use super::http::resend::{Resender, forbid_resend, layer_options};
use super::http::time_left;
use super::reqwest_013::support::exchange::{AnyRequest, Sending};
use super::watch::judge_responses;
use super::watch::{Watched, watched};
use crate::drivers::operation::{Operation, OperationError};
use crate::drivers::options::Site;
use crate::drivers::results::ValueJudge;
use crate::telemetry::redact::Text;
use crate::values::causes::failure_of;
use crate::values::classify::Classify as _;
use crate::values::failure::Failure;
use crate::values::interrupted::Interrupted;
use crate::values::policy::{Policy, Settings};
use http::Extensions;
use reqwest::{Request, Response};
use reqwest_middleware::{ClientWithMiddleware, Error, Middleware, Next, RequestBuilder, Result};

classified_error!(Error, |error| match error {
    Error::Reqwest(error) => error.failure(),
    Error::Middleware(error) => failure_of(error.as_ref()),
});

watched!(RequestBuilder, ClientWithMiddleware);

fn execute(
    client: ClientWithMiddleware,
    request: reqwest::Result<Request>,
    mut extensions: Extensions,
) -> impl Future<Output = Result<Response>> {
    Sending::new(request, |request| async move {
        client.execute_with_extensions(request, &mut extensions).await
    })
}

/// Notes a request whose answer won't be seen. It can't be held back if its key has changed, but
/// nothing is retried after that.
pub(crate) fn assume_sent(request: &Request) {
    drop(request.outgoing().begin());
}

impl Watched<RequestBuilder> {
    pub fn send(mut self) -> impl Future<Output = Result<Response>> {
        let extensions = std::mem::take(self.0.extensions());
        let (client, request) = self.0.build_split();
        execute(client, request, extensions)
    }
}

impl Watched<ClientWithMiddleware> {
    pub fn execute(self, request: Request) -> impl Future<Output = Result<Response>> {
        execute(self.0, Ok(request), Extensions::new())
    }
}

/// Retries the requests of a `reqwest-middleware` client, as `#[retry]` would.
///
/// A POST or a PATCH is retried only if it has an `Idempotency-Key` header, or was refused. A
/// request whose body can't be cloned is sent once. The middleware's work ends with the response's
/// headers, so only `#[retry]` can retry a body that is cut. The two share their retries.
///
/// ```
/// use retry_runtime::{Policy, RetryMiddleware};
///
/// let retries = RetryMiddleware::new(Policy::DEFAULT)
///     .name("github")
///     .idempotent(|_, path| path == "/markdown")
///     .when(|failure| (failure.status() == Some(500)).then_some(false))
///     .on_retry(|event| println!("attempt {} failed", event.attempt));
/// let http = reqwest_middleware::ClientBuilder::new(retry_runtime::client_builder().build()?)
///     .with(retries)
///     .build();
/// # Ok::<(), reqwest::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct RetryMiddleware(Resender);

impl RetryMiddleware {
    /// One with this policy.
    #[must_use]
    pub fn new(policy: Policy) -> Self {
        static SITE: Site = Site::new("RetryMiddleware", Settings::DEFAULT, 0);
        Self(Resender::new(&SITE, policy))
    }

    layer_options!();
}

#[cfg_attr(target_os = "unknown", async_trait::async_trait(?Send))]
#[cfg_attr(not(target_os = "unknown"), async_trait::async_trait)]
impl Middleware for RetryMiddleware {
    async fn handle(
        &self,
        request: Request,
        extensions: &mut Extensions,
        next: Next<'_>,
    ) -> Result<Response> {
        let (extensions, sends_time_left) = (Held::Callers(extensions), self.0.sends_time_left);
        // Moved before anything borrows it, or the future would keep room for it twice.
        let mut handled = Handled { request: Some(request), extensions, next, sends_time_left };
        let outgoing = || handled.request.as_ref().expect("it has just been set").outgoing();
        self.0.clone().into_call(outgoing).retry(&mut handled).await
    }
}

enum Held<'e> {
    Callers(&'e mut Extensions),
    /// Those of a fork, whose changes the caller doesn't see.
    Own(Extensions),
}

impl Held<'_> {
    fn get(&mut self) -> &mut Extensions {
        match self {
            Self::Callers(extensions) => extensions,
            Self::Own(extensions) => extensions,
        }
    }
}

struct Handled<'e, 'n> {
    request: Option<Request>,
    extensions: Held<'e>,
    next: Next<'n>,
    sends_time_left: bool,
}

impl Operation for Handled<'_, '_> {
    type Value = Response;
    type Error = Error;

    fn values<'a>() -> ValueJudge<'a, Response> {
        judge_responses()
    }

    fn fork(&mut self) -> Option<Self> {
        let request =
            Some(self.request.as_ref().filter(|request| is_safe(request.method()))?.try_clone()?);
        let extensions = Held::Own(self.extensions.get().clone());
        Some(Self { request, extensions, next: self.next.clone(), ..*self })
    }

    async fn attempt(&mut self) -> Result<Response> {
        self.send().await
    }
}

impl Handled<'_, '_> {
    fn send(&mut self) -> impl Future<Output = Result<Response>> {
        let mut request = self.request.as_ref().and_then(Request::try_clone).unwrap_or_else(|| {
            forbid_resend();
            self.request.take().expect("a request that was taken is not retried")
        });
        if self.sends_time_left {
            time_left::add(request.headers_mut());
        }
        Sending::new(Ok(request), |request| self.next.clone().run(request, self.extensions.get()))
    }
}

impl OperationError for Error {
    fn judge(&self) -> Failure {
        self.failure()
    }

    fn describe(&self, text: &mut Text) {
        text.push_error(self);
    }

    fn interrupted(interrupted: Interrupted) -> Self {
        Self::Reqwest(interrupted.into())
    }
}
