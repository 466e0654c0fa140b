use super::support::*;
use std::pin::{Pin, pin};

struct S(u32);
impl S {
    #[retry(idempotent)]
    async fn f(self: Pin<&mut Self>, mut other: Pin<&mut u32>) -> Result<u32, E> {
        self.get_mut().0 += 1;
        *other += 1;
        flaky().await
    }
}

pub async fn check() {
    let (mut s, mut other) = (pin!(S(0)), pin!(0));
    assert_eq!(s.as_mut().f(other.as_mut()).await, Ok(7));
    assert_eq!((s.0, *other), (3, 3));
}
