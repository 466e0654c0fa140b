use super::support::*;

#[retry(idempotent)]
async fn f() -> Result<u32, E> {
    let inner = async {
        let n = flaky().await?;
        Ok::<_, E>(n)
    };
    inner.await
}

pub async fn check() {
    assert_eq!(f().await.ok(), Some(7));
}
