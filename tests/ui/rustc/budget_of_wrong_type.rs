use retry_runtime::retry;

#[retry(budget = limit, idempotent)]
async fn call(limit: u32) -> std::io::Result<()> {
    Ok(())
}

fn main() {}
