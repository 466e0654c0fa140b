#![deny(unreachable_code)]
use super::support::*;

#[retry(idempotent)]
async fn f() -> Result<u32, E> {
    loop {
        if calls() < 99 {
            return flaky().await;
        }
    }
}

pub async fn check() {
    assert_eq!(f().await.ok(), Some(7));
}
