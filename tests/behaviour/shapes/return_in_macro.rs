use super::support::*;

macro_rules! attempt {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(error) => return Err(error),
        }
    };
}
#[retry(idempotent)]
async fn f() -> Result<u32, E> {
    Ok(attempt!(flaky().await) + 1)
}

pub async fn check() {
    assert_eq!(f().await, Ok(8));
}
