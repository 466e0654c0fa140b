use super::support::*;

#[retry(idempotent)]
async fn f(token: Token) -> Result<u32, E> {
    assert_eq!(token.0, 1);
    flaky().await
}

pub async fn check() {
    assert_eq!(f(Token(1)).await.ok(), Some(7));
}
