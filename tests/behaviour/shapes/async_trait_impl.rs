use super::support::*;

#[async_trait::async_trait]
trait Api {
    async fn f(&mut self, path: &str) -> Result<u32, E>;
}
struct S(usize);
#[async_trait::async_trait]
impl Api for S {
    #[retry(idempotent)]
    async fn f(&mut self, path: &str) -> Result<u32, E> {
        self.0 += path.len();
        flaky().await
    }
}

pub async fn check() {
    let api: &mut dyn Api = &mut S(0);
    assert_eq!(api.f("/").await.ok(), Some(7));
}
