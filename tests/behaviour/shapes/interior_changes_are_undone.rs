use super::support::*;
use std::cell::Cell;

#[retry(idempotent)]
async fn f(hits: Cell<u32>) -> Result<u32, E> {
    hits.set(hits.get() + 1);
    flaky().await.map(|_| hits.get())
}

pub async fn check() {
    assert_eq!(f(Cell::new(0)).await, Ok(1));
}
