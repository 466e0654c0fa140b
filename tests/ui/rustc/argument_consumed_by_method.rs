use retry_runtime::retry;

#[retry(idempotent)]
async fn call(response: reqwest::Response) -> reqwest::Result<String> {
    response.text().await
}

fn main() {}
