use retry_runtime::retry;

#[retry(timeout = "6m", idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
