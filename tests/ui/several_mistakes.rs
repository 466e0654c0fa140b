use retry_runtime::retry;

#[retry(retries = 3, base = "500", max = 20, deadline = "soon", timeout = "2m", idempotent)]
async fn charge(http: &reqwest::Client, id: u64) -> reqwest::Result<reqwest::Response> {
    http.post(format!("/{id}")).send().await
}

fn main() {
    drop(charge(&reqwest::Client::new(), 1));
}
