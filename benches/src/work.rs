//! The call that every contender wraps.

use std::hint::black_box;
use std::io;
use std::task::Poll;

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Ready,
    /// Pending once, as real I/O is.
    PendingOnce,
    Fails,
}

pub async fn work(kind: Work) -> io::Result<u64> {
    let mut is_pending = black_box(kind) == Work::PendingOnce;
    std::future::poll_fn(|cx| {
        if std::mem::take(&mut is_pending) {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(())
    })
    .await;
    if kind == Work::Fails { Err(io::ErrorKind::ConnectionReset.into()) } else { Ok(black_box(7)) }
}

/// The same, with a body as large as a future that holds a buffer.
pub async fn large_work(kind: Work) -> io::Result<u64> {
    let buffer = [1_u8; 4096];
    let result = work(kind).await;
    black_box(&buffer);
    result
}
