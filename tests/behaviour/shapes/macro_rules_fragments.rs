use super::support::*;

macro_rules! endpoint {
    ($name:ident($arg:ident: $ty:ty) -> $ret:ty $body:block) => {
        #[retry(idempotent)]
        async fn $name($arg: $ty) -> $ret $body
    };
}
endpoint!(f(bonus: u32) -> Result<u32, E> { flaky().await.map(|n| n + bonus) });

pub async fn check() {
    assert_eq!(f(0).await.ok(), Some(7));
}
