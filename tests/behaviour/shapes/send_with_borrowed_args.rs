use super::support::*;

#[retry(idempotent)]
async fn f(path: &str, ids: &[u32]) -> Result<u32, E> {
    assert_eq!(path.len(), ids.len());
    flaky().await
}

pub async fn check() {
    let task = tokio::spawn(async {
        let path = String::from("/");
        f(&path, &[1]).await
    });
    assert_eq!(task.await.unwrap(), Ok(7));
}
