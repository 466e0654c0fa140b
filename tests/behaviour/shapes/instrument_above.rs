use super::support::*;

#[tracing::instrument(err)]
#[retry(idempotent)]
async fn f(path: &str) -> Result<u32, E> {
    let n = flaky().await?;
    assert_eq!(path, "/");
    Ok(n)
}

pub async fn check() {
    assert_eq!(f("/").await.ok(), Some(7));
}
