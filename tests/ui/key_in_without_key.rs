use retry_runtime::retry;

#[retry(idempotent, key_in = body)]
async fn create() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
