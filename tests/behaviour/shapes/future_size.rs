use super::support::*;

#[retry(idempotent, when = |_| true, on_interrupt = |_| unreachable!())]
async fn f() -> Result<u32, E> {
    let buf = [1u8; 8192];
    let out = flaky().await;
    std::hint::black_box(&buf);
    out
}

pub async fn check() {
    let fut = f();
    let size = size_of_val(&fut);
    assert!(size < 12_000);
    assert_eq!(fut.await.ok(), Some(7));
}
