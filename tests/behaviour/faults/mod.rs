//! Real transport faults on loopback.

pub mod checks;
mod http1;
mod http2;
#[cfg(feature = "tls")]
mod tls;

/// A request body whose own source fails as a network would.
fn failing_body() -> reqwest::Body {
    reqwest::Body::wrap_stream(futures_util::stream::iter([
        Ok("start"),
        Err(crate::support::reset()),
    ]))
}
