use retry_runtime::retry;

#[retry(idempotent = false)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
