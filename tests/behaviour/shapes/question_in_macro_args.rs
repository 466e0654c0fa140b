use super::support::*;

#[retry(idempotent)]
async fn f() -> Result<u32, E> {
    let text = format!("n={}", flaky().await?);
    Ok(u32::from(text == "n=7") * 7)
}

pub async fn check() {
    assert_eq!(f().await.ok(), Some(7));
}
