use super::support::*;

#[retry(idempotent)]
async fn f<T, Er, const N: usize>(pad: &[u8; N]) -> Result<T, Er>
where
    T: From<u32>,
    Er: From<E> + retry_runtime::Classify,
{
    assert_eq!(pad.len(), N);
    flaky().await.map(T::from).map_err(Er::from)
}

pub async fn check() {
    assert_eq!(f::<u64, E, 2>(&[0, 0]).await.ok(), Some(7));
}
