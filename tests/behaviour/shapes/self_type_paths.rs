use super::support::*;

struct S(u32);
impl S {
    const BONUS: u32 = 0;
    #[retry(idempotent)]
    async fn f() -> Result<Self, E> {
        flaky().await.map(|n| Self(n + Self::BONUS))
    }
}

pub async fn check() {
    assert_eq!(S::f().await.unwrap().0, 7);
}
