use retry_runtime::retry;

#[derive(retry_runtime::Classify)]
struct MyError;

#[retry(timeout = "5s", idempotent)]
async fn call() -> Result<(), MyError> {
    Ok(())
}

fn main() {}
