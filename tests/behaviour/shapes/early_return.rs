use super::support::*;

#[retry(idempotent)]
async fn f() -> Result<u32, E> {
    if flaky().await.is_err() {
        return Err(E);
    }
    Ok(7)
}

pub async fn check() {
    assert_eq!(f().await.ok(), Some(7));
}
