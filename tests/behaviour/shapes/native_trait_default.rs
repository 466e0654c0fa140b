use super::support::*;

trait Api {
    fn bonus(&self) -> u32 {
        0
    }
    #[retry(idempotent)]
    async fn f(&self) -> Result<u32, E> {
        flaky().await.map(|n| n + self.bonus())
    }
}
impl Api for () {}

pub async fn check() {
    assert_eq!(().f().await.ok(), Some(7));
}
