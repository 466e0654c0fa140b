use retry_runtime::retry;

#[retry(until = |_| 1, idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
