use super::support::*;

#[retry(idempotent)]
async fn f(
    result: u32,
    attempt: u32,
    err: u32,
    __attempt: u32,
    retrying_context: u32,
) -> Result<u32, E> {
    flaky().await.map(|n| n + result + attempt + err + __attempt + retrying_context)
}

pub async fn check() {
    assert_eq!(f(0, 0, 0, 0, 0).await.ok(), Some(7));
}
