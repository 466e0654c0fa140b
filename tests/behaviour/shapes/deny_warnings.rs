#![deny(warnings, unused_qualifications, unused_results, single_use_lifetimes)]
#![forbid(unsafe_code, unreachable_code)]
use super::support::*;

#[retry(idempotent)]
async fn f(_unused: u32) -> Result<u32, E> {
    flaky().await
}

pub async fn check() {
    assert_eq!(f(0).await.ok(), Some(7));
}
