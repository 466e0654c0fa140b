use super::support::*;
use std::sync::Arc;

struct S;
impl S {
    #[retry(idempotent)]
    async fn f(self: Arc<Self>) -> Result<u32, E> {
        drop(self);
        flaky().await
    }
}

pub async fn check() {
    assert_eq!(is_send(Arc::new(S).f()).await, Ok(7));
}
