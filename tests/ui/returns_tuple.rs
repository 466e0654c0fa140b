use retry_runtime::retry;

#[retry(idempotent)]
async fn call() -> (u8, u8) {
    (1, 2)
}

fn main() {}
