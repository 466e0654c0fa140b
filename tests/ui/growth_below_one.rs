use retry_runtime::retry;

#[retry(timeout = "1s", timeout_growth = 0.5, idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
