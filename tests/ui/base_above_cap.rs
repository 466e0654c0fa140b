use retry_runtime::retry;

#[retry(base = "45s", idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
