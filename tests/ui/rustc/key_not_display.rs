use retry_runtime::retry;

#[retry(key = id)]
async fn call(id: Option<u64>) -> std::io::Result<String> {
    Ok(idempotency_key.to_string())
}

fn main() {}
