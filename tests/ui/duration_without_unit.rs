use retry_runtime::retry;

#[retry(base = 500, idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
