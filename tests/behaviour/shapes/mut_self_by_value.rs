use super::support::*;

#[derive(Clone)]
struct S(u32);
impl S {
    #[retry(idempotent)]
    async fn f(mut self) -> Result<u32, E> {
        self.0 += 1;
        flaky().await.map(|_| self.0)
    }
}

pub async fn check() {
    assert_eq!(S(0).f().await, Ok(1));
}
