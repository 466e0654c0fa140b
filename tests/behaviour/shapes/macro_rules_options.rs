use super::support::*;

macro_rules! endpoint {
    ($max:expr, $base:literal, $backoff:ident, $id:ident, $key:expr, $body:block) => {
        #[retry(max = $max, base = $base, backoff = $backoff, key = $key, when = |_| true, on_interrupt = |_| E)]
        async fn f($id: String) -> Result<u32, E> $body
    };
}
endpoint!(2, "5ms", fixed, id, id.len() + 1, {
    assert_eq!(format!("{idempotency_key}") + &id, "2a");
    drop(id);
    flaky().await
});

pub async fn check() {
    assert_eq!(f("a".into()).await, Ok(7));
}
