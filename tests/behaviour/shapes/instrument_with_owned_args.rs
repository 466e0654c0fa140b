use super::support::*;

struct S(u32);
impl S {
    #[tracing::instrument(skip(self, token), ret, err)]
    #[retry(idempotent)]
    async fn above(&mut self, token: Token, name: String) -> Result<u32, E> {
        self.0 += token.0;
        drop(name);
        self.below(Token(0), 1).await
    }

    #[retry(max = 0, idempotent, when = |_| true, on_interrupt = |_| E)]
    #[tracing::instrument(skip(self, token))]
    async fn below(&mut self, token: Token, mut step: u32) -> Result<u32, E> {
        step += token.0;
        self.0 += step;
        flaky().await
    }
}

pub async fn check() {
    let mut s = S(0);
    assert_eq!(is_send(s.above(Token(1), String::new())).await, Ok(7));
    assert_eq!(s.0, 6);
}
