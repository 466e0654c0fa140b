use retry_runtime::retry;

#[retry(key = id)]
async fn charge(http: &reqwest::Client, id: u64) -> reqwest::Result<reqwest::Response> {
    let idempotency_key = rand::random::<u64>();
    http.post(format!("/{id}")).header("Idempotency-Key", idempotency_key).send().await
}

fn main() {}
