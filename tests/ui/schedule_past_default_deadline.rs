use retry_runtime::retry;

#[retry(max = 10, idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
