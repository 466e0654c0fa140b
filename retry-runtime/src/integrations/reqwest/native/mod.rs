//! reqwest on hyper, which is everywhere but in a browser and in Node.

mod builder;
mod download;
mod interrupted;
pub(super) mod multipart;

use super::exchange::{AnyRequest, end, observed, sent_part, target_of};
use super::reqwest::{self, blocking};
use crate::integrations::http::request::never_sent;
use crate::integrations::http::response::{Accounted, AnyResponse, Head};
use crate::integrations::http::transport;
use crate::integrations::watch::Watched;
use crate::values::causes;
use crate::values::failure::Failure;
pub use builder::client_builder;
pub use download::Download;
use std::error::Error;

macro_rules! responses {
    ($($module:ident),*) => {$(
        impl AnyResponse for $module::Response {
            fn head(&self) -> Head<'_> {
                let url = Some(self.url().as_str());
                Head { status: self.status(), version: self.version(), headers: self.headers(), url }
            }

            fn mark(&mut self) {
                self.extensions_mut().insert(Accounted);
            }

            fn is_marked(&self) -> bool {
                self.extensions().get::<Accounted>().is_some()
            }
        }
    )*};
}
responses!(reqwest, blocking);
observed!(blocking);

impl Watched<blocking::RequestBuilder> {
    pub fn send(self) -> reqwest::Result<blocking::Response> {
        let (client, request) = self.0.build_split();
        Watched(client).execute(request.inspect_err(|_| never_sent())?)
    }
}

impl Watched<blocking::Client> {
    pub fn execute(self, request: blocking::Request) -> reqwest::Result<blocking::Response> {
        let exchange = request.outgoing().begin()?;
        let mut result = self.0.execute(request);
        end(exchange, &mut result);
        result
    }
}

/// What an error says of the transfer, unless it is about the content.
pub(super) fn transfer_failure(error: &reqwest::Error) -> Option<Failure> {
    // A cut transfer is a decode error as bad JSON and bad gzip are, but it comes from hyper.
    let is_hypers = causes::find::<hyper::Error>(error).is_some();
    if error.is_decode() && !is_hypers {
        return None;
    }
    let is_ours = error.is_builder() || error.is_redirect() || (error.is_body() && !is_hypers);
    // The error's own text is left out, since it holds the URL.
    let cause = error.source().filter(|_| !is_ours);
    Some(cause.map_or_else(|| Failure::caused(false, false), transport::failure))
}
