use super::support::*;

#[derive(Debug)]
struct S(u32);
fn bump(s: &mut S) {
    s.0 += 1;
}
impl S {
    #[retry(idempotent)]
    async fn f(&mut self) -> Result<String, E> {
        let before = format!("{self:?}");
        bump(self);
        flaky().await.map(|_| before)
    }
}

pub async fn check() {
    assert_eq!(S(0).f().await.unwrap(), "S(2)");
}
