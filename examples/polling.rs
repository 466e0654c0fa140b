//! Waits for a job with `until`, through a fault on the way.

use flaky::{Server, Step};
use retry_runtime::retry;

#[derive(serde::Deserialize)]
struct Export {
    percent: u8,
}

#[retry(until = |export| export.percent == 100, max = 20, base = "200ms", backoff = fixed, idempotent)]
async fn finished(http: &reqwest::Client, url: &str) -> reqwest::Result<Export> {
    http.get(url).send().await?.error_for_status()?.json().await
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    flaky::show_logs();
    let server = Server::start().await;
    let at = |percent| Step::ok(format!(r#"{{"percent": {percent}}}"#));
    let url = server.script("/exports/1", [at(10), at(60), Step::status(503), at(100)]);

    // If the retries run out, the last value comes back, so it still has to be looked at.
    let export = finished(&flaky::client(), &url).await?;
    anyhow::ensure!(export.percent == 100, "still at {}%", export.percent);
    println!("=> done after {} requests", server.hits("/exports/1"));
    Ok(())
}
