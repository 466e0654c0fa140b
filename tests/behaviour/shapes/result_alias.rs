use super::support::*;

type Reply = Result<u32, E>;
#[retry(idempotent)]
async fn f() -> Reply {
    flaky().await
}

pub async fn check() {
    assert_eq!(f().await.ok(), Some(7));
}
