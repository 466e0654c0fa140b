use retry_runtime::retry;

#[retry(when = true, idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
