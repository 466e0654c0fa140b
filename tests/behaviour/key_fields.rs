//! A write has a key only if a key field holds one.

use crate::support::{logged, quickly};
use flaky::{Server, Step, client};
use reqwest::{Client, RequestBuilder, Response};
use retry_runtime::{IdempotencyKey, observe, retry};
use serde_json::json;

type Build = fn(&Client, &str, &IdempotencyKey) -> RequestBuilder;

#[observe]
async fn send(request: RequestBuilder) -> reqwest::Result<Response> {
    request.send().await?.error_for_status()
}

#[retry(max = 1, key = key)]
async fn usual(http: &Client, url: &str, key: &str, build: Build) -> reqwest::Result<Response> {
    send(build(http, url, idempotency_key)).await
}

#[retry(max = 1, key = key, key_in = ["order_no", "X-Request-Id"])]
async fn named(http: &Client, url: &str, key: &str, build: Build) -> reqwest::Result<Response> {
    send(build(http, url, idempotency_key)).await
}

#[retry(max = 1, key = key, key_in = body)]
async fn trusted(http: &Client, url: &str, key: &str, build: Build) -> reqwest::Result<Response> {
    send(build(http, url, idempotency_key)).await
}

#[tokio::test]
async fn a_key_counts_in_a_key_field_and_nowhere_else() {
    // Whether it is retried by default, with the names, and with `body`.
    let cases: [(Build, [bool; 3]); 18] = [
        (|h, url, key| h.post(url).header("X-Idempotence-Token", key), [true; 3]),
        (|h, url, key| h.post(url).header("PayPal-Request-Id", key.uuid()), [true; 3]),
        (|h, url, key| h.post(url).query(&[("idempotency_key", key)]), [true; 3]),
        (|h, url, key| h.post(url).json(&json!({ "a": { "clientToken": key } })), [true; 3]),
        (
            |h, url, key| h.post(url).json(&json!({ "idempotencyKey": key.part(1).uuid() })),
            [true; 3],
        ),
        (
            |h, url, key| h.post(url).body(format!("<ClientToken>{}</ClientToken>", key.uuid())),
            [true; 3],
        ),
        (|h, url, key| h.post(url).header("x-request-id", key.quoted()), [false, true, false]),
        (|h, url, key| h.post(url).query(&[("order_no", key)]), [false, true, false]),
        (
            |h, url, key| h.post(url).body(format!("{:#}", json!({ "order_no": key }))),
            [false, true, true],
        ),
        (|h, url, _| h.post(url).header("Idempotency-Key", " "), [false; 3]),
        (|h, url, key| h.post(url).header("X-Trace", key), [false; 3]),
        (|h, url, key| h.post(url).query(&[("order", key)]), [false; 3]),
        (|h, url, _| h.post(url).query(&[("idempotency_key", "1270")]), [false; 3]),
        (|h, url, key| h.post(url).json(&json!({ "qty": key })), [false, false, true]),
        (
            |h, url, key| h.post(url).body(format!("Your order_no: {key} is on its way")),
            [false, false, true],
        ),
        (|h, url, key| h.post(url).json(&json!({ "old_order_no": key })), [false, false, true]),
        (
            |h, url, key| h.post(url).json(&json!({ "order_no": null, "x": key })),
            [false, false, true],
        ),
        (
            |h, url, _| h.post(url).body(reqwest::Body::wrap("a stream".to_owned())),
            [false, false, true],
        ),
    ];
    let (server, http) = (Server::start().await, client());
    let url = server.script("/", [Step::status(503)]);
    for key in ["127", r#"a/b&"c\"#, "订单 17"] {
        for (index, (build, expected)) in cases.into_iter().enumerate() {
            let reports = [
                quickly(usual(&http, &url, key, build)).await.1,
                quickly(named(&http, &url, key, build)).await.1,
                quickly(trusted(&http, &url, key, build)).await.1,
            ];
            assert_eq!(reports.map(|report| report.attempts() == 2), expected, "{key}: {index}");
        }
    }
}

#[tokio::test]
async fn a_path_holds_the_key_only_after_the_named_segment() {
    let (server, http) = (Server::start().await, client());
    let post: Build = |http, url, _| http.post(url);
    for (path, attempts) in
        [("/order_no/47/charge", 2), ("/orders/47/charge", 1), ("/order_no/471", 1)]
    {
        let url = server.script(path, [Step::status(503)]);
        assert_eq!(quickly(usual(&http, &url, "47", post)).await.1.attempts(), 1);
        assert_eq!(quickly(named(&http, &url, "47", post)).await.1.attempts(), attempts, "{path}");
    }
}

#[tokio::test]
async fn the_first_write_without_its_key_is_logged_though_it_succeeds() {
    #[retry(key = url)]
    async fn create(url: &str) -> reqwest::Result<Response> {
        client().post(url).query(&[("reference", idempotency_key)]).send().await
    }
    let server = Server::start().await;
    let url = server.script("/", [Step::ok("")]);
    for expected in [1, 0] {
        let (_, logs) = logged(create(&url)).await;
        let advises = |event: &&serde_json::Value| {
            event["level"] == "WARN" && event["message"].as_str().unwrap().contains("key_in")
        };
        assert_eq!(logs.iter().filter(advises).count(), expected);
    }
}

#[tokio::test]
async fn the_first_of_thousands_of_parts_is_still_known() {
    #[retry(max = 1, key = url)]
    async fn create(url: &str) -> reqwest::Result<Response> {
        let parts: Vec<_> = (0..3000).map(|index| idempotency_key.part(index)).collect();
        send(client().post(url).json(&json!({ "idempotency_key": parts[0] }))).await
    }
    let server = Server::start().await;
    assert_eq!(quickly(create(&server.script("/", [Step::status(503)]))).await.1.attempts(), 2);
}

#[tokio::test]
async fn a_new_header_is_sent_only_after_a_refusal() {
    #[retry(max = 2, idempotent = "a token")]
    async fn pay(url: &str) -> reqwest::Result<Response> {
        send(client().post(url).header("Idempotency-Key", rand::random::<u64>())).await
    }
    for (status, requests) in [(503, 1), (429, 3)] {
        let server = Server::start().await;
        quickly(pay(&server.script("/", [Step::status(status)]))).await.0.unwrap_err();
        assert_eq!(server.hits("/"), requests);
    }
}
