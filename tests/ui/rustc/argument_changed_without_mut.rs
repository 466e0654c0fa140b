use retry_runtime::retry;

use std::io::Read;

#[retry(idempotent)]
async fn call(file: std::fs::File) -> std::io::Result<usize> {
    file.read(&mut [0; 8])
}

fn main() {}
