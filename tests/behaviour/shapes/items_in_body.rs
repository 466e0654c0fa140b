use super::support::*;

#[retry(idempotent)]
async fn f() -> Result<u32, E> {
    const SITE: u32 = 1;
    fn call(types: u32) -> u32 {
        types + SITE
    }
    flaky().await.map(call)
}

pub async fn check() {
    assert_eq!(f().await, Ok(8));
}
