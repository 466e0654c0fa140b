use super::support::*;

#[retry(idempotent)]
async fn f() -> anyhow::Result<u32> {
    if let Err(e) = flaky().await {
        anyhow::bail!(e);
    }
    Ok(7)
}

pub async fn check() {
    assert_eq!(f().await.ok(), Some(7));
}
