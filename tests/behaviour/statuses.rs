//! The verdict of every error status.

use crate::support::{get, ms, quickly};
use flaky::{Server, Step, client};
use reqwest::Client;
use retry_runtime::{Classify, Verdict, retry};

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct ByHand(#[from] reqwest::Error);

impl Classify for ByHand {
    fn classify(&self) -> Verdict {
        self.0.classify()
    }
}

#[retry(idempotent)]
async fn response(http: &Client, url: &str) -> anyhow::Result<reqwest::Response> {
    Ok(http.get(url).send().await?)
}

#[retry(statuses = [404, 502], idempotent)]
async fn listed(http: &Client, url: &str) -> Result<(), ByHand> {
    http.get(url).send().await?.error_for_status()?;
    Ok(())
}

#[retry(base = "1ms", timeout = "300ms", key = url)]
async fn write(http: &Client, url: &str) -> reqwest::Result<String> {
    http.post(url)
        .header("Idempotency-Key", idempotency_key)
        .send()
        .await?
        .error_for_status()?
        .text()
        .await
}

#[tokio::test]
async fn every_status_has_its_verdict() {
    let (server, http) = (Server::start().await, client());
    for status in 400..600 {
        let url = || server.script("/", [Step::status(status), Step::ok("")]);
        let is_retried = matches!(status, 408 | 421 | 425 | 429 | 500..)
            && ![501, 505, 506, 507, 508, 510, 511, 525, 526].contains(&status);
        let attempts = 1 + usize::from(is_retried);
        assert_eq!(quickly(get(&http, &url())).await.1.attempts(), attempts, "{status}");
        assert_eq!(quickly(response(&http, &url())).await.1.attempts(), attempts, "{status}");
        let attempts = 1 + usize::from(matches!(status, 404 | 502));
        assert_eq!(quickly(listed(&http, &url())).await.1.attempts(), attempts, "{status}");
    }
}

#[tokio::test]
async fn should_retry_headers_override_an_error_status() {
    let (server, http) = (Server::start().await, client());
    for header in ["X-Should-Retry", "Stripe-Should-Retry"] {
        for (status, value, attempts) in [
            (400, "true", 2),
            (502, "false", 1),
            (502, " False", 1),
            (502, "maybe", 2),
            (200, "true", 1),
        ] {
            let url =
                || server.script("/", [Step::status(status).header(header, value), Step::ok("")]);
            assert_eq!(
                quickly(get(&http, &url())).await.1.attempts(),
                attempts,
                "{status} {value}"
            );
            assert_eq!(
                quickly(response(&http, &url())).await.1.attempts(),
                attempts,
                "{status} {value}"
            );
            assert_eq!(
                quickly(listed(&http, &url())).await.1.attempts(),
                attempts,
                "{status} {value}"
            );
        }
    }
}

#[tokio::test]
async fn a_conflict_is_retried_only_after_a_keyed_attempt_of_unknown_outcome() {
    let (server, http) = (Server::start().await, client());
    let after =
        |first: &[Step]| server.script("/", [first, &[Step::status(409), Step::ok("")]].concat());
    for unknown in
        [Step::reset(), Step::hang(), Step::status(504), Step::ok("cut").after(ms(1)).cut()]
    {
        assert!(quickly(write(&http, &after(&[unknown, Step::status(429)]))).await.0.is_ok());
    }
    assert!(quickly(write(&http, &after(&[]))).await.0.is_err());
    assert!(quickly(write(&http, &after(&[Step::status(429)]))).await.0.is_err());
    assert!(quickly(get(&http, &after(&[Step::reset()]))).await.0.is_err());
}

#[tokio::test]
async fn a_conflict_is_retried_when_the_enclosing_call_repeats_the_write() {
    #[retry(max = 5, timeout = "200ms", idempotent)]
    async fn checkout(http: &Client, url: &str) -> reqwest::Result<String> {
        write(http, url).await
    }
    let server = Server::start().await;
    let url = server.script("/", [Step::hang(), Step::status(409), Step::ok("paid")]);
    assert_eq!(quickly(checkout(&client(), &url)).await.0.unwrap(), "paid");
}

#[tokio::test]
async fn a_response_has_a_verdict_outside_any_call() {
    let (server, http) = (Server::start().await, client());
    for (status, verdict) in
        [(503, Verdict::After(ms(2000))), (404, Verdict::Permanent), (200, Verdict::Permanent)]
    {
        let url = server.script("/", [Step::status(status).header("Retry-After", "2")]);
        assert_eq!(http.get(&url).send().await.unwrap().classify(), verdict);
    }
    // A call's own `statuses` end with it.
    assert!(listed(&http, &server.script("/", [Step::status(503)])).await.is_err());
    assert_eq!(reqwest::StatusCode::SERVICE_UNAVAILABLE.classify(), Verdict::Transient);
}

#[tokio::test]
async fn a_header_can_make_another_status_pass() {
    let (server, http) = (Server::start().await, client());
    // Whether it is retried, and whether as throttling.
    let cases = [
        (413, "Retry-After", "1", true, true),
        (400, "x-amzn-ErrorType", "ThrottlingException:http://internal.amazon.com/", true, true),
        (400, "x-amzn-ErrorType", "com.amazon.coral#RequestLimitExceeded", true, true),
        (400, "x-amzn-ErrorType", "ValidationException", false, false),
        (503, "x-envoy-overloaded", "true", true, true),
        (422, "transient-error", "true", true, false),
        (422, "transient-error", "false", false, false),
    ];
    for (status, name, value, is_retried, is_throttled) in cases {
        let url = server.script("/", [Step::status(status).header(name, value)]);
        let (_, report) = quickly(write(&http, &url)).await;
        let failure = http.get(&url).send().await.unwrap().failure();
        assert_eq!(
            (report.attempts() > 1, failure.is_throttled()),
            (is_retried, is_throttled),
            "{name}: {value}"
        );
        assert_eq!(report.may_have_applied(), status == 503 || (status == 422 && is_retried));
    }
}

#[tokio::test]
async fn a_reset_time_may_have_an_offset() {
    let (server, http) = (Server::start().await, client());
    for time in [
        "2030-01-01T05:30:09+05:30",
        "2029-12-31T16:00:09.000-08:00",
        "2030-01-01T01:00:09+0100",
        "2030-01-01T00:00:09Z",
    ] {
        let step = Step::status(429).header("Date", "Tue, 01 Jan 2030 00:00:00 GMT");
        let url = server.script("/", [step.header("x-ratelimit-reset", time)]);
        assert_eq!(
            http.get(url).send().await.unwrap().failure().retry_after(),
            Some(ms(9000)),
            "{time}"
        );
    }
}
