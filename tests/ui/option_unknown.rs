use retry_runtime::retry;

#[retry(log = true, idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
