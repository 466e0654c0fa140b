use retry_runtime::retry;

#[retry(when = |error| error.kind(), idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
