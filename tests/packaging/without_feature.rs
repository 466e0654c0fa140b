//! Must not compile, since the feature for reqwest 0.12 is off.

use retry_runtime::retry;

#[retry(idempotent)]
async fn response(url: &str) -> anyhow::Result<reqwest012::Response> {
    Ok(reqwest012::get(url).await?)
}

#[retry(idempotent)]
async fn text(url: &str) -> reqwest012::Result<String> {
    reqwest012::get(url).await?.text().await
}

fn main() {}
