use retry_runtime::retry;

#[retry]
async fn charge(http: &reqwest::Client, id: u64) -> reqwest::Result<reqwest::Response> {
    http.post(format!("/{id}")).header("Idempotency-Key", idempotency_key).send().await
}

fn main() {
    drop(charge(&reqwest::Client::new(), 1));
}
