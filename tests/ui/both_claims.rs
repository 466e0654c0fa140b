use retry_runtime::retry;

#[retry(idempotent, key = id)]
async fn charge(http: &reqwest::Client, id: u64) -> reqwest::Result<reqwest::Response> {
    http.post(format!("/{id}")).header("Idempotency-Key", idempotency_key).send().await
}

fn main() {}
