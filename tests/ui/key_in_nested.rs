use retry_runtime::retry;

#[retry(key = id, key_in = "order.no")]
async fn create(id: u32) -> std::io::Result<String> {
    Ok(format!("{id} {idempotency_key}"))
}

fn main() {}
