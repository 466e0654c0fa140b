use super::support::*;

struct S(Token);
impl S {
    #[retry(idempotent)]
    async fn f(self) -> Result<u32, E> {
        assert_eq!(self.0.0, 1);
        flaky().await
    }
}

pub async fn check() {
    assert_eq!(S(Token(1)).f().await.ok(), Some(7));
}
