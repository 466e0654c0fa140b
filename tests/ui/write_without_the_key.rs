use retry_runtime::retry;

#[retry(key = order)]
pub async fn pay(http: &reqwest::Client, order: u64) -> reqwest::Result<()> {
    http.post(format!("http://shop.test/reserve/{order}")).send().await?;
    http.post("http://shop.test/charge").header("Idempotency-Key", idempotency_key).send().await?;
    Ok(())
}

fn main() {}
