use super::support::*;

#[retry(idempotent)]
async fn f() -> Result<u32, E> {
    let parse = |s: &str| -> Result<u32, E> { Ok(s.parse::<u32>().map_err(|_| E)? * 2) };
    let zero = parse("0").unwrap_or(1);
    flaky().await.map(|n| n + zero)
}

pub async fn check() {
    assert_eq!(f().await.ok(), Some(7));
}
