use retry_runtime::retry;

#[retry(idempotent)]
async fn call() -> Result<(), String> {
    Ok(())
}

fn main() {}
