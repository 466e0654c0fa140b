use super::support::*;

#[async_trait::async_trait]
trait Api {
    async fn f(&mut self, name: String, pair: (String, u32), mut cents: u32) -> Result<u32, E>;
}
struct S {
    id: u32,
    policy: retry_runtime::Policy,
}
#[async_trait::async_trait]
impl Api for S {
    #[tracing::instrument(skip_all, err)]
    #[retry(key = self.id, policy = self.policy, when = |_| self.id > 0, on_interrupt = |_| E)]
    async fn f(
        &mut self,
        name: String,
        (text, _): (String, u32),
        mut cents: u32,
    ) -> Result<u32, E> {
        self.id += 1;
        cents += 1;
        assert_eq!(name + &text + idempotency_key.as_str(), "ab0");
        flaky().await.map(|_| cents)
    }
}

pub async fn check() {
    let mut s = S { id: 0, policy: retry_runtime::Policy::DEFAULT };
    assert_eq!(s.f("a".into(), ("b".into(), 0), 1).await, Ok(2));
    assert_eq!(s.id, 3);
}
