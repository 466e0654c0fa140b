use retry_runtime::retry;

#[retry(max = 30, idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
