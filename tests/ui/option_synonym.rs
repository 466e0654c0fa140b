use retry_runtime::retry;

#[retry(attempts = 3, idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
