use super::support::*;

#[retry(idempotent)]
async fn f(payload: String) -> Result<u32, E> {
    let bytes = payload.into_bytes();
    assert_eq!(bytes, b"x");
    flaky().await
}

pub async fn check() {
    assert_eq!(f("x".into()).await.ok(), Some(7));
}
