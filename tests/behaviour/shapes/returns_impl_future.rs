use super::support::*;

#[expect(clippy::manual_async_fn, reason = "the shape under test")]
#[retry(idempotent)]
fn f(bonus: u32) -> impl Future<Output = Result<u32, E>> {
    async move { flaky().await.map(|n| n + bonus) }
}

pub async fn check() {
    assert_eq!(f(0).await.ok(), Some(7));
}
