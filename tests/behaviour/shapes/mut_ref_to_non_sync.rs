use super::support::*;
use std::cell::Cell;

struct S(Cell<u32>);
impl S {
    #[retry(idempotent)]
    async fn f(&mut self, other: &mut Cell<u32>) -> Result<u32, E> {
        self.0.set(other.get());
        flaky().await
    }
}

pub async fn check() {
    assert_eq!(is_send(S(Cell::new(0)).f(&mut Cell::new(0))).await, Ok(7));
}
