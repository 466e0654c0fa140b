use retry_runtime::retry;

#[retry(timeout_growth = 2, idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
