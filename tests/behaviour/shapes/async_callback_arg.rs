use super::support::*;

#[retry(idempotent)]
async fn f(op: impl AsyncFn() -> Result<u32, E>) -> Result<u32, E> {
    op().await
}

pub async fn check() {
    assert_eq!(f(async || flaky().await).await.ok(), Some(7));
}
