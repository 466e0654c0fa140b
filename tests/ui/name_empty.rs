use retry_runtime::retry;

#[retry(name = "", idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
