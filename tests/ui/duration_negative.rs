use retry_runtime::retry;

#[retry(timeout = "-1s", idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
