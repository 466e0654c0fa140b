use super::support::*;

#[retry(idempotent)]
async fn f(path: impl AsRef<str>) -> Result<u32, E> {
    assert_eq!(path.as_ref(), "/");
    flaky().await
}

pub async fn check() {
    assert_eq!(f("/").await.ok(), Some(7));
}
