use super::support::*;

#[retry(idempotent, when = |_| true, on_interrupt = |_| unreachable!())]
async fn f(token: Token) -> Result<u32, E> {
    assert_eq!(token.0, 1);
    flaky().await
}

pub async fn check() {
    assert_eq!(f(Token(1)).await.ok(), Some(7));
}
