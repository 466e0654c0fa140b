use retry_runtime::retry;

#[retry(max = -1, idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
