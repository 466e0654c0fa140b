use retry_runtime::retry;

#[retry(max = 3 base = "1s", idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
