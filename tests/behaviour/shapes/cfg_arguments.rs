use super::support::*;

#[retry(idempotent)]
async fn f(
    #[cfg(test)] name: String,
    #[cfg(not(test))] name: Missing,
    #[cfg(not(test))] mut gone: u32,
) -> Result<u32, E> {
    drop(name);
    #[cfg(not(test))]
    drop(gone);
    flaky().await
}

pub async fn check() {
    assert_eq!(f(String::new()).await, Ok(7));
}
