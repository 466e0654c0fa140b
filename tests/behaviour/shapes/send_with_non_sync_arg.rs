use super::support::*;

#[retry(idempotent)]
async fn f(hits: std::cell::Cell<u32>) -> Result<u32, E> {
    hits.set(1);
    flaky().await
}

pub async fn check() {
    assert_eq!(is_send(f(std::cell::Cell::new(0))).await.ok(), Some(7));
}
