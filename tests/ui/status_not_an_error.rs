use retry_runtime::retry;

#[retry(statuses = [503, 302], idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
