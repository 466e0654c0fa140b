use super::support::*;

#[allow(dead_code)]
mod core {}
#[allow(dead_code)]
mod std {}
#[allow(dead_code)]
mod tokio {}
#[allow(dead_code)]
mod tracing {}
#[retry(idempotent)]
async fn f() -> Result<u32, E> {
    flaky().await
}

pub async fn check() {
    assert_eq!(f().await.ok(), Some(7));
}
