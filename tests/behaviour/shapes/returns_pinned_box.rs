use super::support::*;
use std::pin::Pin;

#[retry(idempotent)]
fn f(count: &mut u32) -> Pin<Box<dyn Future<Output = Result<u32, E>> + Send + '_>> {
    Box::pin(async {
        *count += 1;
        Ok(flaky().await? + *count)
    })
}

pub async fn check() {
    assert_eq!(f(&mut 0).await, Ok(10));
}
