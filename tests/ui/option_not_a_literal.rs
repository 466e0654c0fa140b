use retry_runtime::retry;

#[retry(base = Duration::from_secs(1), idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
