#![deny(unused_variables)]
use super::support::*;

#[retry(idempotent)]
async fn f() -> Result<u32, E> {
    #![allow(unused_variables)]
    let spare = 1;
    flaky().await
}

pub async fn check() {
    assert_eq!(f().await.ok(), Some(7));
}
