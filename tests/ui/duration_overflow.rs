use retry_runtime::retry;

#[retry(deadline = "99999999999999999999s", idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
