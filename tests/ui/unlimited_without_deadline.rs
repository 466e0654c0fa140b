use retry_runtime::retry;

#[retry(max = unlimited, idempotent)]
pub async fn ping() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
