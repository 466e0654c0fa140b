use retry_runtime::retry;

#[retry(key = id, hedge)]
async fn read(id: u32) -> std::io::Result<String> {
    Ok(format!("{id} {idempotency_key}"))
}

fn main() {}
