use super::support::*;

trait Api {
    fn f(&self) -> impl Future<Output = Result<u32, E>> + Send;
}
impl Api for () {
    #[retry(idempotent)]
    async fn f(&self) -> Result<u32, E> {
        flaky().await
    }
}

pub async fn check() {
    assert_eq!(().f().await.ok(), Some(7));
}
