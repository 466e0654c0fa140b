use super::support::*;

struct Reply(Result<u32, E>);
impl Reply {
    fn error_for_status(self) -> Result<u32, E> {
        self.0
    }
    fn error_for_status_ref(&self) -> Result<u32, E> {
        self.0
    }
}
#[retry(idempotent)]
async fn f() -> Result<u32, E> {
    let reply = Reply(flaky().await);
    reply.error_for_status_ref()?;
    reply.error_for_status()
}

pub async fn check() {
    assert_eq!(f().await, Ok(7));
}
