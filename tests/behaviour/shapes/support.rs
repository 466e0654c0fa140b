//! After `reset(2)`, `flaky()` fails twice and then returns `Ok(7)`.

pub use retry_runtime::retry;
use std::cell::Cell;
// Edition 2021 has no `Future` in its prelude.
pub use std::future::Future;

#[derive(Debug, Clone, Copy, PartialEq, Eq, retry_runtime::Classify)]
#[classify(transient)]
pub struct E;
impl std::fmt::Display for E {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("flaky")
    }
}
impl std::error::Error for E {}
impl From<retry_runtime::Interrupted> for E {
    fn from(interrupted: retry_runtime::Interrupted) -> Self {
        panic!("{interrupted}")
    }
}

/// Neither Clone, Copy nor Debug.
pub struct Token(pub u32);

thread_local!(static FAILS: Cell<u32> = const { Cell::new(0) });
thread_local!(static CALLS: Cell<u32> = const { Cell::new(0) });
pub fn reset(fails: u32) {
    FAILS.set(fails);
    CALLS.set(0);
}
pub fn calls() -> u32 {
    CALLS.get()
}
/// How many times the body ought to run.
pub fn attempts() -> u32 {
    FAILS.get() + 1
}
pub async fn flaky() -> Result<u32, E> {
    tokio::task::yield_now().await;
    CALLS.set(CALLS.get() + 1);
    if CALLS.get() > FAILS.get() { Ok(7) } else { Err(E) }
}
pub fn is_send<T: Send>(value: T) -> T {
    value
}
