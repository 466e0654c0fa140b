use super::support::*;

#[retry(idempotent)]
async fn f() -> Result<Box<dyn std::fmt::Display>, E> {
    match flaky().await {
        Ok(n) => Ok(Box::new(n)),
        Err(e) => Err(e),
    }
}

pub async fn check() {
    assert_eq!(f().await.unwrap().to_string(), "7");
}
