use super::support::*;

struct S(u32);
impl S {
    #[retry(idempotent)]
    async fn f(&self) -> Result<&u32, E> {
        flaky().await.map(|_| &self.0)
    }
}

pub async fn check() {
    assert_eq!(S(7).f().await, Ok(&7));
}
