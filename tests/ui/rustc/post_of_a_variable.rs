use retry_runtime::retry;

#[retry(idempotent)]
pub async fn pay(http: &reqwest::Client, url: &str) -> reqwest::Result<reqwest::Request> {
    http.post(url).build()
}

fn main() {}
