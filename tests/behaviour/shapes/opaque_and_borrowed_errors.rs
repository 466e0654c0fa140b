use super::support::*;

#[derive(Debug, PartialEq)]
struct Missing<'a>(&'a str);
#[retry(idempotent, when = |_| true)]
async fn borrowed(name: &str) -> Result<u32, Missing<'_>> {
    flaky().await.map_err(|_| Missing(name))
}
#[retry(idempotent, when = |_| true)]
async fn opaque() -> Result<u32, impl std::error::Error> {
    borrowed("a").await.map_err(|_| E)
}

pub async fn check() {
    assert_eq!(is_send(opaque()).await.ok(), Some(7));
}
