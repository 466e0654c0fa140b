use retry_runtime::retry;

#[retry(idempotent)]
async fn call(http: &reqwest::Client) -> reqwest::Result<u32> {
    let text: u32 = http.get("/").send().await?.error_for_status()?.text().await?;
    Ok("seven")
}

fn main() {}
