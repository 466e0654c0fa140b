use super::support::*;

#[derive(Debug, retry_runtime::Classify)]
#[classify(transient)]
struct Outer;
impl From<E> for Outer {
    fn from(_: E) -> Self {
        Self
    }
}
#[retry(idempotent)]
async fn f() -> Result<u32, Outer> {
    Ok(flaky().await?)
}

pub async fn check() {
    assert_eq!(f().await.ok(), Some(7));
}
