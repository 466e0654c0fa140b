use super::support::*;

#[retry(idempotent)]
async fn f(step: u32) -> Result<impl Iterator<Item = u32>, E> {
    flaky().await.map(|n| (0..n).map(move |i| i * step))
}

pub async fn check() {
    assert_eq!(f(2).await.unwrap().count(), 7);
}
