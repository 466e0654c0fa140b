//! Makes a `reqwest::Error`, which has no public constructor, by polling a body that fails.
//!
//! It then reads "request or response body error". Of the kinds that can be made without a client,
//! that is the one which blames neither the decoding nor the building of a request.

use super::reqwest;
use crate::values::interrupted::Interrupted;
use http_body::{Body, Frame};
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

struct FailingBody(Option<io::Error>);

impl Body for FailingBody {
    type Data = &'static [u8];
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Self::Data>>>> {
        Poll::Ready(self.0.take().map(Err))
    }
}

impl From<Interrupted> for reqwest::Error {
    fn from(interrupted: Interrupted) -> Self {
        let body = pin!(reqwest::Body::wrap(FailingBody(Some(interrupted.into()))));
        match body.poll_frame(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(Some(Err(error))) => error,
            _ => unreachable!("the body fails at its first poll"),
        }
    }
}
