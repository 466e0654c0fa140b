use super::support::*;

use anyhow::{Ok, Result};
#[retry(idempotent)]
async fn f() -> Result<u32> {
    let n = flaky().await?;
    Ok(n)
}

pub async fn check() {
    assert_eq!(f().await.ok(), Some(7));
}
