//! Rate limits, as vendors state them.

use crate::support::{get, ms, quickly, secs};
use flaky::{Server, Step, client};
use retry_runtime::{Classify, policy, retry};

/// Unix time 1,700,000,000.
const NOW: &str = "Tue, 14 Nov 2023 22:13:20 GMT";

fn response(status: u16, headers: &str) -> reqwest::Response {
    let pairs = headers.split(" | ").filter_map(|header| header.split_once(": "));
    let head = http::Response::builder().status(status).header("date", NOW);
    pairs.fold(head, |head, (name, value)| head.header(name, value)).body("").unwrap().into()
}

#[test]
fn a_reset_counts_only_for_a_limit_that_has_run_out() {
    let cases = [
        // GitHub, with the requests that are left and a Unix time.
        (403, "x-ratelimit-remaining: 0 | x-ratelimit-reset: 1700000040", Some(40_000), true),
        (403, "x-ratelimit-remaining: 0", None, true),
        (
            403,
            "retry-after: 5 | x-ratelimit-remaining: 9 | x-ratelimit-reset: 1700003600",
            Some(5000),
            true,
        ),
        (403, "x-ratelimit-remaining: 9 | x-ratelimit-reset: 1700003600", None, false),
        (403, "", None, false),
        (403, "retry-after: 0", None, true),
        (403, "retry-after-ms: 20", Some(20), true),
        (403, "x-ratelimit-remaining: 1 | x-ratelimit-reset: 40", None, false),
        (429, "retry-after: 1000000000", None, true),
        (429, "retry-after: 1000000000000", None, true),
        (429, "x-ratelimit-reset-tokens: 99999999999999999999s", None, true),
        (404, "x-ratelimit-remaining: 0", None, false),
        (429, "x-ratelimit-remaining: 9 | x-ratelimit-reset: 1700003600", None, true),
        (429, "x-ratelimit-remaining: 0 | x-ratelimit-reset: 1699999999", None, true),
        (429, "x-rate-limit-remaining: 0 | x-rate-limit-reset: 1700000040000", Some(40_000), true),
        (503, "x-ratelimit-reset: 40", None, false),
        // OpenAI, with Go's durations.
        (429, "x-ratelimit-reset-requests: 30s", Some(30_000), true),
        (
            429,
            "x-ratelimit-remaining-requests: 0 | x-ratelimit-reset-requests: 7.5s | x-ratelimit-remaining-tokens: 9 | x-ratelimit-reset-tokens: 6m0s",
            Some(7500),
            true,
        ),
        (
            429,
            "x-ratelimit-remaining-requests: 0 | x-ratelimit-reset-requests: 20ms | x-ratelimit-remaining-tokens: 0 | x-ratelimit-reset-tokens: 1m30s",
            Some(90_000),
            true,
        ),
        (
            429,
            "x-ratelimit-remaining-requests: 0 | x-ratelimit-reset-requests: 20ms | x-ratelimit-reset-tokens: 1m30s",
            Some(20),
            true,
        ),
        // Anthropic, with RFC 3339.
        (
            429,
            "anthropic-ratelimit-input-tokens-remaining: 0 | anthropic-ratelimit-input-tokens-reset: 2023-11-14T22:14:00Z | anthropic-ratelimit-requests-remaining: 4 | anthropic-ratelimit-requests-reset: 2023-11-14T23:00:00Z",
            Some(40_000),
            true,
        ),
        // Discord.
        (
            429,
            "x-ratelimit-remaining: 0 | x-ratelimit-reset: 1700000002.25 | x-ratelimit-reset-after: 1.25",
            Some(1250),
            true,
        ),
        // The IETF draft, which Cloudflare follows, and its earlier forms.
        (429, r#"ratelimit: "day";r=0;t=40"#, Some(40_000), true),
        (429, r#"ratelimit: "day";r=5;t=9000, "burst";r=0;t=2;pk=:cHsx:"#, Some(2000), true),
        (429, r#"ratelimit: "day";r=5;t=9000 | ratelimit: "burst"; t=2; r=0"#, Some(2000), true),
        (429, "ratelimit: limit=5, remaining=0, reset=40", Some(40_000), true),
        (429, "ratelimit: limit=5, remaining=1, reset=40", None, true),
        (429, "ratelimit-reset: 40", Some(40_000), true),
        // AWS, in milliseconds.
        (503, "x-amz-retry-after: 1500", Some(1500), false),
        (429, "retry-after: 1700000010", Some(10_000), true),
        (429, "retry-after: 1699999990", None, true),
    ];
    for (status, headers, millis, is_throttled) in cases {
        let failure = response(status, headers).failure();
        assert_eq!(
            (failure.retry_after(), failure.is_throttled()),
            (millis.map(ms), is_throttled),
            "{status} {headers}"
        );
        let is_retried = is_throttled || status == 503;
        assert_eq!(
            failure.classify() != retry_runtime::Verdict::Permanent,
            is_retried,
            "{status} {headers}"
        );
    }
}

#[tokio::test]
async fn long_waits_fit_the_default_deadline() {
    let (server, http) = (Server::start().await, client());
    for (status, wait) in [(502, 60), (504, 120), (403, 5)] {
        let url = server.script(
            "/",
            [Step::status(status).header("Retry-After", wait.to_string()), Step::ok("")],
        );
        let (result, report) = quickly(get(&http, &url)).await;
        assert!(result.is_ok() && report.waits()[0] >= secs(wait), "{report:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_that_was_obeyed_in_vain_gives_way_to_a_longer_backoff() {
    #[retry(policy = policy!(base = "2s", jitter = none), until = |response| response.status() != 202, idempotent)]
    async fn call(status: u16, wait: &str) -> reqwest::Result<reqwest::Response> {
        Ok(response(status, &format!("retry-after: {wait}")))
    }
    let waits = async |status, wait| {
        let waits = retry_runtime::report(call(status, wait)).await.1.waits();
        waits.iter().map(std::time::Duration::as_secs).collect::<Vec<_>>()
    };
    assert_eq!(waits(429, "1").await, [1, 4, 8, 16]);
    assert_eq!(waits(503, "5").await, [5, 5, 8, 16]);
    assert_eq!(waits(202, "1").await, [1, 1, 1, 1]);
}
