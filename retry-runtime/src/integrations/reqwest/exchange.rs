//! Shows reqwest's requests and responses to the running attempts.

use super::reqwest::{self, Url};
use crate::integrations::http::request::{Exchange, Outgoing, never_sent};
use crate::integrations::http::response::AnyResponse;
use crate::integrations::watch::Watched;
use crate::values::classify::Classify;
use std::error::Error;
use std::pin::Pin;
use std::task::{Context, Poll};

pub(crate) trait AnyRequest {
    fn outgoing(&self) -> Outgoing<'_>;
}

/// All but the fragment.
pub(super) fn sent_part(url: &Url) -> &str {
    let text = url.as_str();
    &text[..text.len() - url.fragment().map_or(0, |fragment| "#".len() + fragment.len())]
}

/// The path and the query.
pub(super) fn target_of(url: &Url) -> &str {
    let (sent, query) = (sent_part(url), url.query().map_or(0, |query| "?".len() + query.len()));
    &sent[sent.len() - query - url.path().len()..]
}

/// Makes the types of the async or the blocking client known.
macro_rules! observed {
    ($module:ident) => {
        classified!($module::Response, |response| response.head().failure());

        impl AnyRequest for $module::Request {
            fn outgoing(&self) -> $crate::integrations::http::request::Outgoing<'_> {
                let body = self.body().map_or(Some(&[][..]), $module::Body::as_bytes);
                $crate::integrations::http::request::Outgoing {
                    method: self.method(),
                    url: sent_part(self.url()),
                    target: target_of(self.url()),
                    server: $crate::values::origin::without_user(self.url().authority()),
                    headers: self.headers(),
                    body,
                }
            }
        }

        impl $crate::integrations::watch::Reply for $module::Response {
            fn note(&self) {
                self.head().note(self.is_marked());
            }

            #[inline]
            fn is_error(&self) -> bool {
                $crate::integrations::http::response::is_error(self.status())
            }
        }

        $crate::integrations::watch::watched!($module::RequestBuilder, $module::Client);
    };
}
observed!(reqwest);
#[cfg(not(target_os = "unknown"))]
pub(super) use observed;

pub(crate) fn end<R: AnyResponse, E: Classify + Error + 'static>(
    exchange: Exchange,
    result: &mut Result<R, E>,
) {
    match result {
        Ok(response) => exchange.answered(response),
        Err(error) => exchange.failed(error, error.failure()),
    }
}

pin_project_lite::pin_project! {
    /// A request that was seen when it was made, since its future may be polled in another task.
    pub(crate) struct Sending<F> {
        #[pin]
        response: Option<F>,
        exchange: Option<reqwest::Result<Exchange>>,
    }
}

impl<F> Sending<F> {
    #[inline]
    pub fn new(
        request: reqwest::Result<reqwest::Request>,
        send: impl FnOnce(reqwest::Request) -> F,
    ) -> Self {
        #[cfg_attr(
            target_os = "unknown",
            expect(unused_mut, reason = "a browser draws the boundary")
        )]
        let mut request = match request {
            Ok(request) => request,
            Err(error) => {
                never_sent();
                return Self { response: None, exchange: Some(Err(error)) };
            }
        };
        #[cfg(not(target_os = "unknown"))]
        super::backend::multipart::fix_boundary(&mut request);
        let exchange = request.outgoing().begin().map_err(Into::into);
        Self { response: exchange.is_ok().then(|| send(request)), exchange: Some(exchange) }
    }
}

impl<F: Future<Output = Result<reqwest::Response, E>>, E> Future for Sending<F>
where
    E: Classify + Error + From<reqwest::Error> + 'static,
{
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let mut poll = this.response.as_pin_mut().map(|response| response.poll(cx));
        if matches!(poll, Some(Poll::Pending)) {
            return Poll::Pending;
        }
        let exchange = this.exchange.take().expect("polled after it was ready")?;
        if let Some(Poll::Ready(result)) = &mut poll {
            end(exchange, result);
        }
        poll.expect("a request that was not refused was sent")
    }
}

pub(super) fn execute(
    client: &reqwest::Client,
    request: reqwest::Result<reqwest::Request>,
) -> impl Future<Output = reqwest::Result<reqwest::Response>> + use<> {
    Sending::new(request, |request| client.execute(request))
}

impl Watched<reqwest::RequestBuilder> {
    pub fn send(self) -> impl Future<Output = reqwest::Result<reqwest::Response>> {
        let (client, request) = self.0.build_split();
        execute(&client, request)
    }
}

impl Watched<reqwest::Client> {
    pub fn execute(
        self,
        request: reqwest::Request,
    ) -> impl Future<Output = reqwest::Result<reqwest::Response>> {
        execute(&self.0, Ok(request))
    }
}
