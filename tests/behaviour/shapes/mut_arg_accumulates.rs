use super::support::*;

#[retry(idempotent)]
async fn f(mut cents: u32) -> Result<u32, E> {
    cents += 30;
    flaky().await.map(|_| cents)
}

pub async fn check() {
    assert_eq!(f(100).await, Ok(130));
}
