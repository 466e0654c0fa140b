//! A program that has no tokio, and retries both blocking code and a future.

use retry_runtime::{attempt, retry};
use std::io;

fn third_time() -> io::Result<u32> {
    let number = attempt().unwrap().number;
    if number < 3 { Err(io::ErrorKind::TimedOut.into()) } else { Ok(number) }
}

#[retry(base = "1ms", idempotent)]
fn blocking() -> io::Result<u32> {
    third_time()
}

#[retry(base = "1ms", timeout = "20ms", idempotent)]
async fn hanging() -> io::Result<u32> {
    if third_time().is_err() { smol::future::pending().await } else { third_time() }
}

fn main() {
    assert_eq!(blocking().unwrap(), 3);
    assert_eq!(smol::block_on(hanging()).unwrap(), 3);
}
