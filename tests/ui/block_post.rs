use retry_runtime::retrying;

pub async fn pay(http: &reqwest::Client) -> reqwest::Result<reqwest::Response> {
    retrying!(idempotent, async || http.post("http://shop.test").send().await).await
}

fn main() {}
