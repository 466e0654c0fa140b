use retry_runtime::retry;

#[retry(idempotant)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
