use super::support::*;

#[retry(idempotent)]
async fn f(mut name: &str) -> Result<u32, E> {
    let lower = name.to_lowercase();
    if lower != name {
        name = &lower;
    }
    assert_eq!(name, "a");
    flaky().await
}

pub async fn check() {
    assert_eq!(f("A").await.ok(), Some(7));
}
