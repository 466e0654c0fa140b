//! Exactly once, by the server's own ledger.

use crate::support::{get, logged, ms, quickly};
use flaky::{Server, Step, client};
use futures_util::{StreamExt, stream};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use retry_runtime::retry;
use std::collections::HashMap;
use tracing::Instrument;

#[retry(max = 3, base = "2ms", timeout = "250ms", key = order)]
async fn charge(http: &reqwest::Client, url: &str, order: u64) -> anyhow::Result<String> {
    let request = http.post(url).header("Idempotency-Key", idempotency_key).body(order.to_string());
    Ok(request.send().await?.error_for_status()?.text().await?)
}

#[tokio::test]
async fn two_thousand_payments_are_charged_at_most_once() {
    let (server, http) = (Server::start().await, client());
    let mut luck = HashMap::new();
    let url = server.route("/", move |request| {
        // A seed for each order, so that the faults don't depend on how requests interleave.
        let order = request.header("Idempotency-Key").unwrap().parse().unwrap();
        let rng = luck.entry(order).or_insert_with(|| Xoshiro256PlusPlus::seed_from_u64(order));
        match rng.random_range(0..100) {
            0..7 => Step::reset(),
            7..17 => Step::reset().charging(),
            17..21 => Step::ok("paid").cut().charging(),
            21..24 => Step::ok("paid").charging().after(ms(260)),
            24..25 => Step::status(409),
            25..27 => Step::status(402),
            27..33 => Step::status(429).header("retry-after-ms", "3"),
            33..38 => Step::status(503),
            38..40 => Step::status(503).charging(),
            _ => Step::ok("paid").charging(),
        }
    });
    let payments = stream::iter(0..2000)
        .map(|order| charge(&http, &url, order).instrument(tracing::info_span!("pay", order)));
    let payments =
        payments.enumerate().map(|(order, payment)| async move { (order, payment.await) });
    let (results, logs) = logged(payments.buffer_unordered(50).collect::<Vec<_>>()).await;
    tokio::time::sleep(ms(300)).await;

    let last_events: HashMap<_, _> =
        logs.iter().map(|event| (event["span"]["order"].as_u64().unwrap(), event)).collect();
    let (mut landed_unseen, mut cleared) = (0, 0);
    for (order, result) in results {
        let charges = server.charges(&order.to_string());
        let warned = &last_events[&(order as u64)]["may_have_applied"];
        match (result.is_ok(), charges) {
            (true, 1) => {}
            (false, 0) => cleared += usize::from(warned == false),
            (false, 1) if warned == true => landed_unseen += 1,
            _ => {
                panic!("order {order}: {charges} charges, {result:?}, may_have_applied = {warned}")
            }
        }
    }
    assert!(landed_unseen > 0 && cleared > 0, "the faults must reach both cases");
    assert!(server.hits("/") > 3000);
}

#[tokio::test]
async fn a_refusal_clears_a_write_only_if_nothing_else_got_through() {
    #[retry(key = first)]
    async fn write_then_read(
        http: &reqwest::Client,
        first: &str,
        second: &str,
    ) -> reqwest::Result<()> {
        http.post(first)
            .header("Idempotency-Key", idempotency_key)
            .send()
            .await?
            .error_for_status()?;
        http.get(second).send().await?.error_for_status().map(drop)
    }
    let (server, http) = (Server::start().await, client());
    let missing = server.url("/missing");
    let cases = [
        (vec![Step::status(429), Step::status(402)], false),
        (vec![Step::reset(), Step::status(402)], true),
        (vec![Step::status(500)], true),
        (vec![Step::ok("paid")], true),
    ];
    for (steps, may_have_applied) in cases {
        let (result, report) =
            quickly(write_then_read(&http, &server.script("/", steps), &missing)).await;
        assert_eq!(
            (result.is_err(), report.may_have_applied()),
            (true, may_have_applied),
            "{report:?}"
        );
    }
    assert!(!quickly(write_then_read(&http, "not a url", &missing)).await.1.may_have_applied());
}

#[tokio::test]
async fn a_write_in_an_inner_call_counts_for_the_enclosing_one() {
    #[retry(key = url)]
    async fn outer(http: &reqwest::Client, url: &str, missing: &str) -> reqwest::Result<String> {
        get(http, &format!("{url}?key={idempotency_key}")).await?;
        get(http, missing).await
    }
    let server = Server::start().await;
    let url = server.script("/", [Step::ok("")]);
    assert!(quickly(outer(&client(), &url, &server.url("/missing"))).await.1.may_have_applied());
}
