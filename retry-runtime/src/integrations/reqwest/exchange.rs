//! Shows reqwest's requests and responses to the running attempts.

use super::reqwest;
use crate::integrations::http::request::{Exchange, Outgoing, never_sent};
use crate::integrations::http::response::Head;
use crate::integrations::watch::Watched;
use crate::values::classify::Classify;
use std::error::Error;

/// What the async and the blocking types have in common.
pub(crate) trait AnyResponse {
    fn head(&self) -> Head<'_>;
    /// Says that its request was seen too.
    fn mark(&mut self);
    fn is_marked(&self) -> bool;
}

pub(crate) trait AnyRequest {
    fn outgoing(&self) -> Outgoing<'_>;
}

/// Makes the types of the async or the blocking client known.
macro_rules! observed {
    ($module:ident) => {
        classified!($module::Response, |response| response.head().failure());

        impl AnyRequest for $module::Request {
            fn outgoing(&self) -> $crate::integrations::http::request::Outgoing<'_> {
                let body = self.body().map_or(Some(&[][..]), $module::Body::as_bytes);
                let (method, url, headers) = (self.method(), self.url().as_str(), self.headers());
                $crate::integrations::http::request::Outgoing {
                    method,
                    url,
                    server: url,
                    headers,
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

pub(crate) fn begin(
    request: reqwest::Result<reqwest::Request>,
) -> reqwest::Result<(Exchange, reqwest::Request)> {
    let request = request.inspect_err(|_| never_sent())?;
    #[cfg(not(target_os = "unknown"))]
    let request = super::backend::multipart::with_fixed_boundary(request);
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
