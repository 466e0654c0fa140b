use retry_runtime::retry;

#[retry(backoff = quadratic, idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
