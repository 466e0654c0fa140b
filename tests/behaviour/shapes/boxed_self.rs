use super::support::*;

struct S(Token);
impl S {
    #[retry(idempotent)]
    async fn f(self: Box<Self>) -> Result<u32, E> {
        Ok(flaky().await? + self.0.0)
    }
}

pub async fn check() {
    assert_eq!(Box::new(S(Token(1))).f().await, Ok(8));
}
