use retry_runtime::retry;

#[retry(key = retry_runtime::IdempotencyKey::digest(&[&format!("charge"), &(-1).to_string()]))]
async fn charge(http: &reqwest::Client, id: u64) -> reqwest::Result<reqwest::Response> {
    http.post(format!("/{id}")).header("Idempotency-Key", idempotency_key).send().await
}

fn main() {}
