use retry_runtime::retry;

#[retry(jitter = "5s", cap = "2s", idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
