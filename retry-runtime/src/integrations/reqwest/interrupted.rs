//! Makes a `reqwest::Error`, which has no public constructor, by reading a body that fails.

use crate::values::interrupted::Interrupted;
use http_body::Frame;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

struct FailingBody(Option<io::Error>);

impl http_body::Body for FailingBody {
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
        let body = reqwest::Body::wrap(FailingBody(Some(interrupted.into())));
        let read = pin!(reqwest::Response::from(http::Response::new(body)).bytes());
        match read.poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(Err(error)) => error.without_url(),
            _ => unreachable!("the body fails at its first poll"),
        }
    }
}
