//! One request on its way through the layer. It is polled by hand, so that its future needs no box.

use super::client::CopyRequest;
use crate::drivers::call::Call;
use crate::drivers::operation::{Operation, OperationError};
use crate::drivers::results::{Kept, ValueJudge, returned};
use crate::integrations::http::methods::is_safe;
use crate::integrations::http::request::{Exchange, Outgoing};
use crate::integrations::http::resend::{Resender, forbid_resend};
use crate::integrations::http::time_left;
use crate::integrations::watch::judge_responses;
use crate::platform::Timer;
use crate::telemetry::redact::Text;
use crate::values::causes::failure_of;
use crate::values::failure::Failure;
use crate::values::interrupted::Interrupted;
use crate::values::origin::without_user;
use http::header::HOST;
use http::uri::PathAndQuery;
use http::{Request, Response};
use std::future::poll_fn;
use std::mem;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use tower_service::Service;

pub(super) type BoxError = Box<dyn std::error::Error + Send + Sync>;

type Race<T> = Pin<Box<dyn Future<Output = Result<T, BoxError>> + Send>>;

pin_project_lite::pin_project! {
    /// The future of a [`RetryService`](crate::RetryService).
    pub struct RetryFuture<S: Service<Request<B>>, C, B> {
        #[pin]
        attempt: Option<Attempt<S, S::Future>>,
        // In place of `attempt`, if it is hedged.
        race: Option<Race<S::Response>>,
        #[pin]
        timer: Timer,
        // The first poll makes the call from the options, since its limits count from then.
        options: Option<Resender>,
        call: Option<Call<'static>>,
        kept: Option<Kept<BoxError>>,
        resend: Resend<S, C, B>,
    }
}

pin_project_lite::pin_project! {
    #[project = Projected]
    enum Attempt<S, F> {
        // A retry uses a clone, since a service whose `poll_ready` has failed must be discarded.
        Readying { service: S },
        Called { #[pin] future: F, exchange: Option<Exchange> },
    }
}

/// What the attempts are made from.
struct Resend<S, C, B> {
    service: S,
    is_ready: bool,
    copier: C,
    request: Option<Request<B>>,
    length: Option<u64>,
    sends_time_left: bool,
}

impl<S: Service<Request<B>>, C: CopyRequest<B>, B> RetryFuture<S, C, B> {
    /// `service` must be ready.
    #[inline]
    pub(super) fn new(service: S, options: Resender, copier: C, request: Request<B>) -> Self {
        let (length, sends_time_left) = (copier.length(request.body()), options.sends_time_left);
        Self {
            attempt: None,
            race: None,
            timer: Timer::default(),
            options: Some(options),
            call: None,
            kept: None,
            resend: Resend {
                service,
                is_ready: true,
                copier,
                request: Some(request),
                length,
                sends_time_left,
            },
        }
    }
}

impl<S, C, B, R> Future for RetryFuture<S, C, B>
where
    S: Service<Request<B>, Response = Response<R>, Error: Into<BoxError>, Future: Send>,
    S: Clone + Send + 'static,
    C: CopyRequest<B>,
    B: Send + 'static,
    R: 'static,
{
    type Output = Result<Response<R>, BoxError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        if let (Some(options), Some(request)) = (this.options.take(), &this.resend.request) {
            *this.call = Some(options.into_call(|| outgoing(request)));
        }
        let call = this.call.as_mut().expect("the first poll has made it");
        loop {
            if this.attempt.is_none() && this.race.is_none() {
                *this.race = call.race(this.resend).map(|race| race as _);
            }
            let attempt = |cx: &mut Context<'_>| match this.race {
                Some(race) => race.as_mut().poll(cx),
                None => this.resend.poll(this.attempt.as_mut(), cx),
            };
            let mut outcome =
                ready!(call.poll_attempt(this.kept, this.timer.as_mut(), cx, attempt));
            let mut clear = || {
                this.attempt.set(None);
                *this.race = None;
            };
            if outcome.is_some() {
                clear();
            } else {
                call.in_attempt(clear);
            }
            this.timer.as_mut().set_to(None);
            if call.conclude::<Resend<S, C, B>>(this.kept, &mut outcome) {
                return Poll::Ready(returned(outcome));
            }
        }
    }
}

fn outgoing<B>(request: &Request<B>) -> Outgoing<'_> {
    let (uri, headers) = (request.uri(), request.headers());
    let authority = uri.authority().map(|authority| without_user(authority.as_str()));
    let target = uri.path_and_query().map_or("", PathAndQuery::as_str);
    Outgoing {
        method: request.method(),
        // Its responses name none.
        url: target,
        target,
        server: authority.or_else(|| headers.get(HOST)?.to_str().ok()).unwrap_or(""),
        headers,
        body: None,
    }
}

impl<S, C, B, R> Resend<S, C, B>
where
    S: Service<Request<B>, Response = Response<R>, Error: Into<BoxError>> + Clone,
    C: CopyRequest<B>,
{
    /// Drives an attempt, which starts as `None`.
    fn poll(
        &mut self,
        mut attempt: Pin<&mut Option<Attempt<S, S::Future>>>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Response<R>, BoxError>> {
        loop {
            let next = match attempt.as_mut().as_pin_mut().map(Attempt::project) {
                None if mem::take(&mut self.is_ready) => {
                    let request = self.next_request()?;
                    Self::send(&mut self.service, request)?
                }
                None => Attempt::Readying { service: self.service.clone() },
                Some(Projected::Readying { service }) => {
                    ready!(service.poll_ready(cx)).map_err(Into::into)?;
                    Self::send(service, self.next_request()?)?
                }
                Some(Projected::Called { future, exchange }) => {
                    let mut result = ready!(future.poll(cx)).map_err(Into::<BoxError>::into);
                    self.check_body();
                    let exchange = exchange.take().expect("polled after it was ready");
                    match &mut result {
                        Ok(response) => exchange.answered(response),
                        Err(error) => exchange.failed(&**error, error.judge()),
                    }
                    return Poll::Ready(result);
                }
            };
            attempt.set(Some(next));
        }
    }

    #[inline]
    fn send(service: &mut S, request: Request<B>) -> Result<Attempt<S, S::Future>, BoxError> {
        let exchange = Some(outgoing(&request).begin()?);
        Ok(Attempt::Called { future: service.call(request), exchange })
    }

    /// Drops a request whose body an attempt has used up.
    fn check_body(&mut self) {
        self.request.take_if(|request| self.copier.length(request.body()) != self.length);
        if self.request.is_none() {
            forbid_resend();
        }
    }

    #[inline]
    fn next_request(&mut self) -> Result<Request<B>, BoxError> {
        // A connection may have gone on reading during the wait.
        self.check_body();
        let copy = self.request.as_ref().and_then(|request| self.copier.copy(request));
        let request = copy.or_else(|| {
            forbid_resend();
            self.request.take()
        });
        let mut request = request.ok_or("an earlier attempt has used up the request's body")?;
        if self.sends_time_left {
            time_left::add(request.headers_mut());
        }
        Ok(request)
    }
}

impl<S, C, B, R> Operation for Resend<S, C, B>
where
    S: Service<Request<B>, Response = Response<R>, Error: Into<BoxError>> + Clone,
    C: CopyRequest<B>,
{
    type Value = Response<R>;
    type Error = BoxError;

    fn values<'a>() -> ValueJudge<'a, Response<R>> {
        judge_responses()
    }

    /// Copies that ran side by side could share the position of a body that is not empty.
    fn fork(&mut self) -> Option<Self> {
        let is_empty = self.length.unwrap_or(0) == 0;
        let request =
            self.request.as_ref().filter(|request| is_empty && is_safe(request.method()))?;
        let request = Some(self.copier.copy(request)?);
        let clone = self.service.clone();
        let (service, is_ready) =
            (mem::replace(&mut self.service, clone), mem::take(&mut self.is_ready));
        Some(Self { service, is_ready, copier: self.copier.clone(), request, ..*self })
    }

    async fn attempt(&mut self) -> Result<Response<R>, BoxError> {
        let mut attempt = pin!(None);
        poll_fn(|cx| self.poll(attempt.as_mut(), cx)).await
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
