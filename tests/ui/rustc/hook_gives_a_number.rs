use retry_runtime::retry;

#[retry(on_retry = |_, event| event.attempt, idempotent)]
pub async fn ping() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
