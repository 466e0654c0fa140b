use retry_runtime::retry;

#[retry(timout = "5s", idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
