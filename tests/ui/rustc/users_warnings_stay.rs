#![deny(dead_code, unused_variables, unused_mut, unused_must_use)]

use retry_runtime::retry;

#[retry(idempotent)]
async fn never_called(unused: String, mut never_changed: u32) -> std::io::Result<u32> {
    std::fs::read("file");
    Ok(never_changed)
}

fn main() {}
