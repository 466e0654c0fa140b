use super::support::*;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

struct S {
    name: String,
    policy: retry_runtime::Policy,
    budget: retry_runtime::Budget,
}
impl S {
    #[retry(policy = self.policy, budget = self.budget, idempotent, when = |_| true, on_interrupt = |_| E)]
    fn f(&self, suffix: String) -> BoxFuture<'static, Result<u32, E>> {
        let name = self.name.clone();
        async move {
            assert_eq!(name + &suffix, "ab");
            flaky().await
        }
        .boxed()
    }
}

pub async fn check() {
    let (policy, budget) = Default::default();
    let future = S { name: "a".into(), policy, budget }.f("b".into());
    assert_eq!(future.await, Ok(7));
}
