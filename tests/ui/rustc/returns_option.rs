use retry_runtime::retry;

#[retry(idempotent)]
async fn call() -> Option<u8> {
    Some(1)
}

fn main() {}
