use retry_runtime::retry;

#[retry(idempotent = " ")]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
