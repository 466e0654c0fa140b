use retry_runtime::retry;

#[retry(deadline = "400ms", idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
