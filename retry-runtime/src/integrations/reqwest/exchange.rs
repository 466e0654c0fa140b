//! Shows reqwest's requests and responses to the running attempts.

use super::multipart;
use super::reqwest::{self, blocking};
use crate::integrations::http::request::{Exchange, Outgoing, never_sent};
use crate::integrations::http::response::{Accounted, Head, is_error};
use crate::integrations::watch::{Reply, Watched, watched};
use crate::values::classify::Classify;
use std::error::Error;

/// What the async and the blocking types have in common.
pub(crate) trait AnyResponse {
    fn head(&self) -> Head<'_>;
    fn mark(&mut self);
}

pub(crate) trait AnyRequest {
    fn outgoing(&self) -> Outgoing<'_>;
}

macro_rules! common {
    ($($module:ident),*) => {$(
        classified!($module::Response, |response| response.head().failure());

        impl AnyResponse for $module::Response {
            fn head(&self) -> Head<'_> {
                let (headers, extensions, url) = (self.headers(), self.extensions(), Some(self.url().as_str()));
                Head { status: self.status(), version: self.version(), headers, extensions, url }
            }

            fn mark(&mut self) {
                self.extensions_mut().insert(Accounted);
            }
        }

        impl AnyRequest for $module::Request {
            fn outgoing(&self) -> Outgoing<'_> {
                let body = self.body().map_or(Some(&[][..]), $module::Body::as_bytes);
                let url = self.url().as_str();
                Outgoing { method: self.method(), url, server: url, headers: self.headers(), body }
            }
        }

        impl Reply for $module::Response {
            fn note(&self) {
                self.head().note();
            }

            #[inline]
            fn is_error(&self) -> bool {
                is_error(self.status())
            }
        }

        watched!($module::RequestBuilder, $module::Client);
    )*};
}
common!(reqwest, blocking);

pub(crate) fn begin(
    request: reqwest::Result<reqwest::Request>,
) -> reqwest::Result<(Exchange, reqwest::Request)> {
    let mut request = request.inspect_err(|_| never_sent())?;
    multipart::fix_boundary(&mut request);
    Ok((request.outgoing().begin()?, request))
}

pub(crate) fn end<R: AnyResponse, E: Classify + Error + 'static>(
    exchange: Exchange,
    mut result: Result<R, E>,
) -> Result<R, E> {
    match &mut result {
        Ok(response) => {
            if exchange.is_in_body {
                response.mark();
            }
            exchange.answered(response.head());
        }
        Err(error) => exchange.failed(error, error.failure()),
    }
    result
}

/// The request is seen at once, since the future may be polled in another task.
pub(super) fn execute(
    client: &reqwest::Client,
    request: reqwest::Result<reqwest::Request>,
) -> impl Future<Output = reqwest::Result<reqwest::Response>> + use<> {
    let begun = begin(request).map(|(exchange, request)| (exchange, client.execute(request)));
    async move {
        let (exchange, pending) = begun?;
        end(exchange, pending.await)
    }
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

impl Watched<blocking::RequestBuilder> {
    pub fn send(self) -> reqwest::Result<blocking::Response> {
        let (client, request) = self.0.build_split();
        Watched(client).execute(request.inspect_err(|_| never_sent())?)
    }
}

impl Watched<blocking::Client> {
    pub fn execute(self, request: blocking::Request) -> reqwest::Result<blocking::Response> {
        end(request.outgoing().begin()?, self.0.execute(request))
    }
}
