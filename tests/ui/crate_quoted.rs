use retry_runtime::retry;

#[retry(crate = "retry_runtime", idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
