use retry_runtime::retry;

#[retry(jitter = true, idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
