use super::support::*;

macro_rules! body {
    () => {{
        let buf = [1u8; 8192];
        let out = flaky().await;
        std::hint::black_box(&buf);
        out
    }};
}

async fn plain() -> Result<u32, E> {
    body!()
}

#[retry(idempotent)]
async fn f() -> Result<u32, E> {
    body!()
}

/// The published figure is 256 bytes, with an error of 8.
pub async fn check() {
    let fut = f();
    let added = size_of_val(&fut) - size_of_val(&plain());
    assert!(added <= 256, "{added} bytes");
    assert_eq!(fut.await.ok(), Some(7));
}
