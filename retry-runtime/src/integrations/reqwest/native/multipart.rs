//! Gives a keyed multipart form the same boundary in every attempt.
//!
//! reqwest draws a new one for each form, and a server that compares a repeated key's request with
//! the first would refuse the retry.

use super::reqwest::{self, Request};
use crate::context;
use crate::context::key::{IdempotencyKey, random_bytes};
use crate::integrations::http::key_fields::stated_key;
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http_body::{Body, Frame, SizeHint};
use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll};

/// Whoever could guess a boundary could forge parts from inside a file.
static SECRET: LazyLock<Option<[u8; 16]>> = LazyLock::new(random_bytes);

struct Rebounded {
    body: reqwest::Body,
    old: String,
    new: String,
}

pub(crate) fn fix_boundary(request: &mut Request) -> Option<()> {
    let kind = request.headers().get(CONTENT_TYPE)?.to_str().ok()?;
    let old =
        kind.strip_prefix("multipart/form-data; boundary=").filter(|old| is_drawn(old))?.to_owned();
    request.body().filter(|body| body.as_bytes().is_none())?;
    let stated = stated_key(request.headers()).map(|key| String::from_utf8_lossy(&key).into());
    let key = stated.or_else(|| {
        context::with_frames(|frames| {
            frames.iter().rev().find_map(|frame| frame.ledger.key().cloned())
        })
    })?;
    // Of the same length, so that Content-Length stays true.
    let new: String = IdempotencyKey::digest(&[&u128::from_be_bytes((*SECRET)?), &key])
        .as_str()
        .chars()
        .cycle()
        .take(old.len())
        .collect();
    let kind = kind.replace(&old, &new).try_into().ok()?;
    request.headers_mut().insert(CONTENT_TYPE, kind);
    let body = request.body_mut().take()?;
    *request.body_mut() = Some(reqwest::Body::wrap(Rebounded { body, old, new }));
    Some(())
}

/// Whether reqwest made it: four groups of 16 hex digits. Any other form is left alone.
fn is_drawn(boundary: &str) -> bool {
    boundary.split('-').map(str::len).eq([16; 4])
}

impl Body for Rebounded {
    type Data = Bytes;
    type Error = reqwest::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<reqwest::Result<Frame<Bytes>>>> {
        // reqwest starts a chunk with each boundary line.
        Pin::new(&mut self.body).poll_frame(cx).map_ok(|frame| {
            frame.map_data(|chunk| {
                match chunk
                    .strip_prefix(b"--")
                    .and_then(|line| line.strip_prefix(self.old.as_bytes()))
                {
                    Some(rest) => [b"--", self.new.as_bytes(), rest].concat().into(),
                    None => chunk,
                }
            })
        })
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

#[test]
fn only_a_boundary_that_reqwest_drew_is_replaced_and_the_length_stays() {
    let drawn = ["0123456789abcdef"; 4].join("-");
    for (boundary, is_replaced) in [(drawn.as_str(), true), ("my-own", false)] {
        let mut request = Request::new(http::Method::POST, "http://a.test".parse().unwrap());
        let kind = format!("multipart/form-data; boundary={boundary}");
        request.headers_mut().insert(CONTENT_TYPE, kind.parse().unwrap());
        request.headers_mut().insert("idempotency-key", 17.into());
        *request.body_mut() = Some(reqwest::Body::wrap("a form".to_owned()));
        assert_eq!(fix_boundary(&mut request).is_some(), is_replaced);
        assert_eq!(request.body().unwrap().size_hint().exact(), Some(6));
    }
}
