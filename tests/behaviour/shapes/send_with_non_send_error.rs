use super::support::*;

#[retry(idempotent)]
async fn f() -> Result<u32, Box<dyn std::error::Error>> {
    flaky().await.map_err(Into::into)
}

pub async fn check() {
    assert_eq!(is_send(f()).await.ok(), Some(7));
}
