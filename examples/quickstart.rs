//! Four faults on a real server on loopback, and what `#[retry]` does about each.

use anyhow::ensure;
use flaky::{Server, Step};
use retry_runtime::{Interrupted, Limit, retry};
use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};

#[derive(Deserialize)]
struct User {
    name: String,
}

#[derive(Serialize)]
struct Order {
    id: &'static str,
    cents: u64,
}

#[retry(max = 4, base = "200ms", cap = "30s", deadline = "60s", idempotent)]
async fn user(http: &reqwest::Client, url: &str) -> reqwest::Result<User> {
    http.get(url).send().await?.error_for_status()?.json().await
}

#[retry(timeout = "5s", key = order.id)]
async fn charge(http: &reqwest::Client, url: &str, order: &Order) -> anyhow::Result<String> {
    let request = http.post(url).header("Idempotency-Key", idempotency_key).json(order);
    Ok(request.send().await?.error_for_status()?.text().await?)
}

#[retry(timeout = "2s", deadline = "3s", base = "400ms", idempotent)]
async fn statement(http: &reqwest::Client, url: &str) -> reqwest::Result<String> {
    http.get(url).send().await?.error_for_status()?.text().await
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    flaky::show_logs();
    let (server, http) = (Server::start().await, flaky::client());

    println!("\n1. A GET gets through a 503, a reset connection and a 429 with Retry-After");
    let throttled = Step::status(429).header("Retry-After", "2");
    let ada = Step::ok(r#"{"name":"Ada"}"#);
    let url = server.script("/users/1", [Step::status(503), Step::reset(), throttled, ada]);
    let name = user(&http, &url).await?.name;
    let requests = server.requests("/users/1");
    ensure!(name == "Ada" && requests.len() == 4, "got {name} in {} requests", requests.len());
    let waited = requests[3].at - requests[2].at;
    ensure!(waited >= Duration::from_secs(2), "came back after only {waited:?}");
    println!("   => got {name} with request 4, {waited:.1?} after the server asked for 2s");

    println!("\n2. A 404 is asked for once");
    let status = user(&http, &server.url("/users/2")).await.err().and_then(|error| error.status());
    let hits = server.hits("/users/2");
    ensure!(status.is_some_and(|status| status == 404) && hits == 1, "{status:?}, {hits} requests");
    println!("   => {hits} request");

    println!("\n3. A payment's first reply is lost");
    let url = server.script("/charges", [Step::reset().charging(), Step::ok("paid").charging()]);
    let order = Order { id: "order-17", cents: 1999 };
    let receipt = charge(&http, &url, &order).await?;
    let (sent, charged) =
        (server.hits("/charges"), server.charges(&serde_json::to_string(&order)?));
    ensure!((sent, charged) == (2, 1), "sent {sent} times and charged {charged} times");
    println!("   => {receipt}: sent {sent} times, and {charged} charge in the server's ledger");

    println!("\n4. A hung server is cut by the timeout, and then by the deadline");
    let started = Instant::now();
    let result = statement(&http, &server.script("/statement", [Step::hang()])).await;
    let cut = result.as_ref().err().and_then(|error| Interrupted::find(error));
    let Some(cut) = cut.filter(|cut| (cut.limit(), cut.attempts()) == (Limit::Deadline, 2)) else {
        anyhow::bail!("expected the deadline to cut attempt 2, but got {result:?}");
    };
    println!("   => after {:.1?}: {cut}", started.elapsed());
    Ok(())
}
