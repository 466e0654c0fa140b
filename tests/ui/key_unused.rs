use retry_runtime::retry;

#[retry(key = id)]
async fn charge(http: &reqwest::Client, id: u64) -> reqwest::Result<reqwest::Response> {
    http.post(format!("/{id}")).send().await
}

fn main() {}
