#![expect(unsafe_code, reason = "the shape under test")]
use super::support::*;

#[retry(idempotent)]
async unsafe fn f(p: *const u32) -> Result<u32, E> {
    let extra = unsafe { *p };
    flaky().await.map(|n| n + extra)
}

pub async fn check() {
    let zero = 0;
    assert_eq!(unsafe { f(&raw const zero) }.await, Ok(7));
}
