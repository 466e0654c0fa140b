//! Functions that return a `Response`, and bodies that can't be cloned.

use crate::support::{ms, quickly, secs};
use flaky::{Server, Step, client};
use reqwest::{Client, Response, multipart};
use retry_runtime::{Classify, Outcome, retry};
use tokio::task::JoinSet;

#[retry(max = 2, idempotent)]
async fn fetch(http: &Client, url: &str) -> reqwest::Result<Response> {
    http.get(url).send().await
}

#[tokio::test]
async fn the_last_response_comes_back_readable() {
    let server = Server::start().await;
    let first = Step::status(503).header("Retry-After", "3").body("first");
    let url = server.script("/", [first, Step::status(503).body("last")]);
    let (result, report) = quickly(fetch(&client(), &url)).await;
    assert_eq!(result.unwrap().text().await.unwrap(), "last");
    assert_eq!((report.attempts(), report.retry_after()), (3, Some(secs(3))));
    let event = &report.events()[0];
    assert_eq!(
        event.error,
        Some(format!(
            "HTTP status 503 from {}",
            url.trim_start_matches("http://").trim_end_matches('/')
        ))
    );
    assert_eq!(event.status, Some(503));
}

#[tokio::test]
async fn polling_a_response_obeys_its_retry_after() {
    #[retry(until = |response| response.status() == 200, idempotent)]
    async fn export(http: &Client, url: &str) -> reqwest::Result<Response> {
        http.get(url).send().await
    }
    let server = Server::start().await;
    let url = server.script(
        "/",
        [Step::status(202).header("Retry-After", "20"), Step::status(503), Step::ok("")],
    );
    let (_, report) = quickly(export(&client(), &url)).await;
    let outcomes: Vec<_> = report.events().iter().map(|event| event.outcome).collect();
    assert_eq!(outcomes, [Outcome::NotReady, Outcome::Transient, Outcome::Success]);
    assert!(report.waits()[0] >= secs(20));
}

#[tokio::test]
async fn a_thousand_calls_in_backoff_hold_no_connection() {
    #[derive(Debug, thiserror::Error, Classify)]
    #[error("failed")]
    enum ApiError {
        Http(#[from] reqwest::Error),
        Refused(Box<Response>),
    }
    #[retry(base = "10m", cap = "10m", deadline = "1h", idempotent)]
    async fn as_value(http: Client, url: String) -> reqwest::Result<Response> {
        http.get(url).send().await
    }
    #[retry(base = "10m", cap = "10m", deadline = "1h", idempotent)]
    async fn as_error(http: Client, url: String) -> Result<(), ApiError> {
        Err(ApiError::Refused(http.get(url).send().await?.into()))
    }
    let (server, http) = (Server::start().await, client());
    // The body never ends, so its connection stays open for as long as the response is held.
    let url = server.script("/", [Step::status(503).body("unfinished").stalled()]);
    let mut calls = JoinSet::new();
    while calls.len() < 1000 {
        for _ in 0..25 {
            calls.spawn(futures_util::FutureExt::map(as_value(http.clone(), url.clone()), drop));
            calls.spawn(futures_util::FutureExt::map(as_error(http.clone(), url.clone()), drop));
        }
        let released = async {
            while (server.hits("/"), server.open_connections()) != (calls.len(), 0) {
                tokio::time::sleep(ms(1)).await;
            }
        };
        tokio::time::timeout(secs(8), released).await.expect("a connection is still held");
    }
    assert!(calls.try_join_next().is_none());
}

#[tokio::test]
async fn an_upload_that_is_cut_arrives_whole() {
    #[retry(idempotent)]
    async fn stream(http: &Client, url: &str, path: &str) -> anyhow::Result<()> {
        http.put(url).body(tokio::fs::File::open(path).await?).send().await?.error_for_status()?;
        Ok(())
    }
    #[retry(key = path)]
    async fn form(http: &Client, url: &str, path: &str) -> anyhow::Result<()> {
        let form = multipart::Form::new().file("file", path).await?;
        http.post(url)
            .header("Idempotency-Key", idempotency_key)
            .multipart(form)
            .send()
            .await?
            .error_for_status()?;
        Ok(())
    }
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/upload.txt");
    let content = (0..600_000).map(|number| number.to_string()).collect::<Vec<_>>().join("\n");
    std::fs::write(path, &content).unwrap();
    let (server, http) = (Server::start().await, client());
    let url = |path| server.script(path, [Step::cut_upload(), Step::ok("")]);
    quickly(stream(&http, &url("/stream"), path)).await.0.unwrap();
    quickly(form(&http, &url("/form"), path)).await.0.unwrap();
    for path in ["/stream", "/form"] {
        let is_whole =
            |request: &flaky::Request| String::from_utf8_lossy(&request.body).contains(&content);
        assert_eq!(server.requests(path).iter().map(is_whole).collect::<Vec<_>>(), [false, true]);
    }
}

#[tokio::test]
async fn a_returned_response_can_be_vetoed() {
    #[retry(statuses = [], idempotent)]
    async fn never(url: &str) -> reqwest::Result<Response> {
        client().get(url).send().await
    }
    #[retry(idempotent)]
    async fn unless_out_of_credit(url: &str) -> reqwest::Result<Response> {
        let response = client().get(url).send().await?;
        if response.headers().contains_key("x-no-credit") {
            retry_runtime::no_retry();
        }
        Ok(response)
    }
    let server = Server::start().await;
    for status in [429, 403] {
        let url = server.script(
            "/",
            [Step::status(status).header("Retry-After", "1").header("x-no-credit", "1")],
        );
        assert_eq!(quickly(never(&url)).await.1.attempts(), 1);
        assert_eq!(quickly(unless_out_of_credit(&url)).await.1.attempts(), 1);
    }
}

#[tokio::test]
async fn a_keyed_form_has_the_same_bytes_in_every_attempt() {
    #[retry(key = key)]
    async fn upload(url: &str, key: &str) -> reqwest::Result<Response> {
        let form = multipart::Form::new()
            .text("name", "Ada")
            .part("file", multipart::Part::bytes(vec![7; 9]));
        client().post(url).header("Idempotency-Key", idempotency_key).multipart(form).send().await
    }
    let server = Server::start().await;
    let url = server.script("/", [Step::status(503), Step::ok("")]);
    quickly(upload(&url, "first")).await.0.unwrap();
    upload(&url, "second").await.unwrap();
    let sent: Vec<_> = server
        .requests("/")
        .into_iter()
        .map(|request| (request.header("Content-Type").unwrap().to_owned(), request.body))
        .collect();
    assert!(sent[0] == sent[1] && sent[1].0 != sent[2].0);
    let boundary = sent[0].0.split_once("boundary=").unwrap().1;
    assert_eq!(String::from_utf8_lossy(&sent[0].1).matches(boundary).count(), 3);
}

#[tokio::test]
async fn a_responses_wait_holds_when_its_body_is_cut_or_stalls() {
    #[retry(timeout = "500ms", idempotent)]
    async fn message(http: &Client, url: &str) -> anyhow::Result<String> {
        let response = http.get(url).send().await?;
        anyhow::ensure!(response.status().is_success(), response.text().await?);
        Ok(String::new())
    }
    let (server, throttled) =
        (Server::start().await, Step::status(429).header("Retry-After", "20").body("slow down"));
    for step in [throttled.clone().cut(), throttled.stalled()] {
        let (result, report) =
            quickly(message(&client(), &server.script("/", [step, Step::ok("")]))).await;
        assert!(result.is_ok() && report.waits()[0] >= secs(20));
    }
}
