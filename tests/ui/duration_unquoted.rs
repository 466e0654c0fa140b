use retry_runtime::retry;

#[retry(timeout = 5s, idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
