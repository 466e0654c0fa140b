use super::support::*;

struct S(u32);
impl S {
    #[retry(idempotent)]
    async fn f(&mut self) -> Result<u32, E> {
        self.0 += 1;
        flaky().await
    }
}

pub async fn check() {
    let mut s = S(0);
    assert_eq!(is_send(s.f()).await.ok(), Some(7));
    assert_eq!(s.0, attempts());
}
