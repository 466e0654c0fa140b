use super::support::*;

#[retry(idempotent)]
async fn f(depth: u32) -> Result<u32, E> {
    if depth == 0 { flaky().await } else { Box::pin(f(depth - 1)).await }
}

pub async fn check() {
    assert_eq!(is_send(f(3)).await, Ok(7));
}
