use super::support::*;
use std::sync::mpsc::{Receiver, channel};

#[retry(idempotent)]
async fn f(inbox: Receiver<u32>) -> Result<u32, E> {
    assert!(inbox.try_recv().is_err());
    flaky().await
}

pub async fn check() {
    assert_eq!(is_send(f(channel().1)).await, Ok(7));
}
