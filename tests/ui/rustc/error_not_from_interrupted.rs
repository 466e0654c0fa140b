use retry_runtime::retry;

#[derive(retry_runtime::Classify)]
struct MyError;

#[retry(idempotent)]
async fn call() -> Result<(), MyError> {
    Ok(())
}

fn main() {}
