use super::support::*;

struct S(u32);
impl S {
    #[retry(idempotent)]
    async fn f(&self) -> Result<u32, E> {
        assert_eq!(format!("{}", self.0), "1");
        flaky().await
    }
}

pub async fn check() {
    assert_eq!(S(1).f().await.ok(), Some(7));
}
