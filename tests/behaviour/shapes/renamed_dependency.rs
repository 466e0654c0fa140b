use super::support::*;

mod sdk {
    pub use retry_runtime as retries;
}
#[derive(Debug, PartialEq, sdk::retries::Classify)]
#[classify(crate = sdk::retries, transient)]
struct Busy;
#[sdk::retries::retry(crate = sdk::retries, idempotent, on_interrupt = |_| Busy)]
async fn f() -> Result<u32, Busy> {
    flaky().await.map_err(|_| Busy)
}

pub async fn check() {
    assert_eq!(f().await, Ok(7));
}
