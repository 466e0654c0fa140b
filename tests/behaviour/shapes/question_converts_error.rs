use super::support::*;

#[derive(Debug)]
struct Outer;
impl From<E> for Outer {
    fn from(_: E) -> Self {
        Self
    }
}
#[retry(idempotent, when = |_| true, on_interrupt = |_| unreachable!())]
async fn f() -> Result<u32, Outer> {
    Ok(flaky().await?)
}

pub async fn check() {
    assert_eq!(f().await.ok(), Some(7));
}
