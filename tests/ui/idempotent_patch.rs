use retry_runtime::retry;

#[retry(idempotent)]
async fn charge(http: &reqwest::Client, id: u64) -> reqwest::Result<reqwest::Response> {
    http.patch(format!("/{id}")).send().await
}

fn main() {}
