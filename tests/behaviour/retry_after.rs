//! The wait that a server asks for.

use crate::support::{get, hints, ms, quickly, reset, secs};
use flaky::{Server, Step, client};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use reqwest::{Client, Response};
use retry_runtime::{Classify, Stop, report, retry};
use std::time::Duration;

fn throttled(seconds: &str) -> Step {
    Step::status(429).header("Retry-After", seconds)
}

#[tokio::test]
async fn every_form_of_the_header() {
    let dated = |value| throttled(value).header("Date", "Sun, 06 Nov 1994 08:49:30 GMT");
    let mut cases = vec![
        (throttled("2"), Some(secs(2))),
        (throttled(" 2 "), Some(secs(2))),
        (throttled("0.8"), Some(ms(800))),
        (throttled("45"), Some(secs(45))),
        (throttled("3").header("Retry-After", "9"), Some(secs(3))),
        (throttled("3, 9"), Some(secs(3))),
        (throttled("9").header("retry-after-ms", "1500"), Some(ms(1500))),
        (throttled("9").header("x-ms-retry-after-ms", "1500"), Some(ms(1500))),
        (throttled("9").header("retry-after-ms", "soon"), Some(secs(9))),
        (Step::status(503).header("Retry-After", [0xff, b'2']), None),
        (throttled("Sun, 06 Nov 1994 08:49:37 GMT"), None),
    ];
    let forms = [
        "Sun, 06 Nov 1994 08:49:37 GMT",
        "Sunday, 06-Nov-94 08:49:37 GMT",
        "Sun Nov  6 08:49:37 1994",
        "Sun, 06 Nov 1994 08:49:37 UTC",
        "Sun, 06 Nov 1994 08:49:37 +0000",
        "Sun, 6 Nov 1994 08:49:37 GMT",
        "Sunday, 6-Nov-94 08:49:37 UTC",
        "Sun Nov 6 08:49:37 1994",
    ];
    cases.extend(forms.map(|date| (dated(date), Some(secs(7)))));
    let unusable = [
        "0",
        "",
        "-1",
        "NaN",
        "inf",
        "1m0s",
        "1e3",
        ".",
        "Sun, 32 Dec 1994 08:49:37 GMT",
        "Sun, 06 Nov 1994 08:49:30 GMT",
        "Sun, 06 Nov 1994 08:49:37 +0100",
        "Sunday, 06-Nov-94 08:49:37 PST",
    ];
    cases.extend(unusable.map(|value| (dated(value), None)));

    let (server, http) = (Server::start().await, client());
    for (index, (step, asked)) in cases.into_iter().enumerate() {
        let (_, report) = quickly(get(&http, &server.script("/", [step, Step::ok("")]))).await;
        let range = asked.map_or(ms(500)..=secs(1), |asked| asked..=asked + asked / 10);
        assert_eq!(report.retry_after(), asked, "case {index}");
        assert!(range.contains(&report.waits()[0]), "case {index}: {report:?}");
    }
}

#[tokio::test]
async fn a_date_without_a_date_header_counts_from_our_clock() {
    let server = Server::start().await;
    let url = server.script("/", [throttled("Fri, 01 Jan 9999 00:00:00 GMT")]);
    let (_, report) = quickly(get(&client(), &url)).await;
    assert!(report.retry_after().unwrap() > secs(7000 * 365 * 86_400));
}

#[tokio::test]
async fn a_wait_that_is_too_long_ends_the_call_at_once() {
    #[retry(deadline = none, idempotent)]
    async fn patient(http: &Client, url: &str) -> reqwest::Result<Response> {
        http.get(url).send().await?.error_for_status()
    }
    let (server, http) = (Server::start().await, client());
    let url = |value| server.script("/", [throttled(value), Step::ok("")]);
    let endless = "9".repeat(400);
    for value in ["300", "18446744073709551616", &endless] {
        let (result, report) = report(get(&http, &url(value))).await;
        assert_eq!(result.unwrap_err().status().unwrap(), 429);
        assert_eq!((report.attempts(), report.stop()), (1, Some(Stop::RetryAfter)));
    }
    assert!(quickly(patient(&http, &url("3600"))).await.0.is_ok());
    assert_eq!(report(patient(&http, &url("3601"))).await.1.stop(), Some(Stop::RetryAfter));
}

#[tokio::test(start_paused = true)]
async fn the_added_tenth_is_spread_and_leaves_room_for_the_attempt() {
    #[retry(max = 1, deadline = "60s", when = |_| retry_runtime::Verdict::After(wait), idempotent)]
    async fn asks(wait: Duration) -> std::io::Result<()> {
        Err(reset())
    }
    for (asked, longest) in [(secs(10), secs(11)), (secs(58), secs(59))] {
        let mut waits = Vec::new();
        for seed in 0..100 {
            let (_, report) = report(retry_runtime::testing::seed_jitter(seed, asks(asked))).await;
            assert_eq!(report.attempts(), 2);
            waits.extend(report.waits());
        }
        waits.sort();
        assert!((asked..asked + ms(100)).contains(&waits[0]), "{waits:?}");
        assert!((longest.saturating_sub(ms(100))..=longest).contains(&waits[99]), "{waits:?}");
    }
}

#[tokio::test]
async fn the_real_wait_is_never_shorter() {
    let server = Server::start().await;
    get(&client(), &server.script("/", [throttled("1.1"), Step::ok("")])).await.unwrap();
    let requests = server.requests("/");
    assert!(requests[1].at - requests[0].at >= ms(1100));
}

#[derive(Debug, thiserror::Error, Classify)]
#[error("failed")]
enum ApiError {
    Http(#[from] reqwest::Error),
    #[classify(transient)]
    Busy,
    Status(reqwest::StatusCode),
}

/// The hints of a call with this body, against these routes.
macro_rules! hints_of {
    ([$($path:literal: $steps:expr),*], ($($options:tt)*) -> $error:ty, |$send:ident| $body:expr) => {{
        #[retry(max = 1, idempotent, $($options)*)]
        async fn call($send: &impl AsyncFn(&str) -> Response) -> Result<(), $error> {
            $body.map(drop)
        }
        let (server, http) = (Server::start().await, client());
        $(server.script($path, $steps);)*
        let send = async |path: &str| http.get(server.url(path)).send().await.unwrap();
        hints(&quickly(call(&send)).await.1)
    }};
}

#[tokio::test]
async fn the_hint_is_seen_however_the_status_is_checked() {
    #[retry_runtime::observe]
    fn helper(response: Response) -> reqwest::Result<Response> {
        response.error_for_status()
    }
    macro_rules! seen {
        ($options:tt -> $error:ty, |$send:ident| $body:expr) => {
            assert_eq!(hints_of!(["/": [throttled("5")]], $options -> $error, |$send| $body), [Some(secs(5)); 2]);
        };
    }
    seen!(() -> reqwest::Error, |send| send("/").await.error_for_status_ref());
    seen!(() -> reqwest::Error, |send| Box::new(send("/").await).error_for_status_ref());
    seen!(() -> reqwest::Error, |send| Ok(send("/").await).and_then(reqwest::Response::error_for_status));
    seen!(() -> reqwest::Error, |send| Response::error_for_status(send("/").await));
    seen!(() -> reqwest::Error, |send| helper(send("/").await));
    seen!(() -> reqwest::Error, |send| tokio::try_join!(async { send("/").await.error_for_status() }));
    seen!(() -> reqwest::Error, |send| send("/").await.error_for_status().map_err(reqwest::Error::without_url));
    seen!(() -> anyhow::Error, |send| anyhow::Context::context(send("/").await.error_for_status(), "loading"));
    seen!(() -> ApiError, |send| send("/").await.error_for_status().map_err(|_| ApiError::Busy));
    seen!(() -> ApiError, |send| send("/").await.error_for_status().map_err(|error| ApiError::Status(error.status().unwrap())));
    seen!((when = |_| true) -> reqwest::Error, |send| send("/").await.error_for_status());
    seen!((when = |_| true) -> String, |send| send("/").await.error_for_status().map_err(|error| error.to_string()));
    seen!((when = |_| retry_runtime::Verdict::After(secs(1))) -> reqwest::Error, |send| send("/").await.error_for_status());
    seen!(() -> ApiError, |send| {
        let response = send("/").await;
        assert!(response.error_for_status_ref().is_err());
        tokio::task::yield_now().await;
        Err::<(), _>(ApiError::Busy)
    });
}

fn unchecked(response: Response) -> reqwest::Result<Response> {
    response.error_for_status()
}

#[tokio::test]
async fn a_hint_never_carries_over() {
    let steps = || [throttled("5"), Step::status(429)];
    let to_the_next_attempt =
        hints_of!(["/": steps()], () -> reqwest::Error, |send| send("/").await.error_for_status());
    assert_eq!(to_the_next_attempt, [Some(secs(5)), None]);

    macro_rules! unseen {
        ($error:ty, |$send:ident| $rest:expr) => {
            let routes = hints_of!(["/a": [throttled("5")], "/b": [Step::status(429)], "/ok": [Step::ok("")]], () -> $error, |$send| {
                assert!($send("/a").await.error_for_status().is_err());
                $rest
            });
            assert_eq!(routes, [None; 2]);
        };
    }
    unseen!(reqwest::Error, |send| send("/b").await.error_for_status());
    unseen!(reqwest::Error, |send| {
        // A helper that the attribute can't see, so only the first response is noted.
        unchecked(send("/b").await)
    });
    unseen!(std::io::Error, |send| Err::<(), _>(reset()));
    unseen!(ApiError, |send| send("/ok")
        .await
        .error_for_status()
        .map_err(ApiError::from)
        .and(Err::<(), _>(ApiError::Busy)));
}

#[tokio::test]
async fn of_concurrent_requests_the_one_that_is_returned_counts() {
    let slow = || throttled("9").after(ms(30));
    let different_urls = hints_of!(["/a": [throttled("5")], "/b": [slow()]], () -> reqwest::Error, |send| {
        let check = async |path| send(path).await.error_for_status();
        let (first, second) = tokio::join!(check("/a"), check("/b"));
        first.and(second)
    });
    assert_eq!(different_urls, [Some(secs(5)); 2]);
    let one_url = hints_of!(["/": [throttled("20"), throttled("1"), throttled("1"), throttled("6")]], () -> reqwest::Error, |send| {
        let first = send("/").await.error_for_status();
        first.and(send("/").await.error_for_status())
    });
    assert_eq!(one_url, [Some(secs(20)), Some(secs(6))]);
}

#[tokio::test]
async fn an_enclosing_call_obeys_what_the_inner_one_was_told() {
    #[retry(max = 1, timeout = "2s", idempotent)]
    async fn outer(http: &Client, url: &str) -> reqwest::Result<String> {
        get(http, url).await
    }
    let (server, http) = (Server::start().await, client());
    let (result, report) =
        quickly(outer(&http, &server.script("/", [throttled("20"), Step::ok("")]))).await;
    assert!(result.is_ok() && report.waits()[0] >= secs(20));
    let url = server.script("/no", [Step::status(503).header("X-Should-Retry", "false")]);
    assert!(quickly(outer(&http, &url)).await.0.is_err());
    assert_eq!(server.hits("/no"), 1);
}

#[tokio::test]
async fn no_value_panics_or_spins() {
    let pieces = [
        "0",
        "1",
        "9999999999",
        ".",
        ",",
        "-",
        "+",
        " ",
        "e",
        "é",
        "Sun,",
        "Sunday,",
        "06",
        "Nov",
        "1994",
        "06-Nov-94",
        "08:49:37",
        "GMT",
        "UTC",
        "\t",
    ];
    let (server, http) = (Server::start().await, client());
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(4);
    for _ in 0..400 {
        let mut value = || {
            let words: Vec<_> = (0..rng.random_range(0..7))
                .map(|_| pieces[rng.random_range(0..pieces.len())])
                .collect();
            words.join(if rng.random() { " " } else { "" })
        };
        let (header, date, millis) = (value(), value(), value());
        let step = throttled(&header).header("Date", date).header("retry-after-ms", millis);
        let (result, report) = quickly(get(&http, &server.script("/", [step]))).await;
        assert_eq!(result.unwrap_err().status().unwrap(), 429, "{header:?}");
        assert!(
            report.attempts() <= 5 && report.waits().iter().all(|wait| !wait.is_zero()),
            "{header:?}"
        );
        assert!(report.waits().iter().sum::<Duration>() < secs(300), "{header:?}");
    }
}

#[tokio::test]
async fn a_body_that_handles_many_failures_remembers_the_recent_ones() {
    #[retry(max = 0, idempotent)]
    async fn scan(returned: usize) -> reqwest::Result<Response> {
        let reply = |index: usize| {
            let status = if index == returned { 429 } else { 404 };
            Response::from(
                http::Response::builder()
                    .status(status)
                    .header("Retry-After", index)
                    .body("")
                    .unwrap(),
            )
        };
        (0..3000).map(|index| reply(index).error_for_status()).collect::<Vec<_>>().remove(returned)
    }
    assert_eq!(report(scan(2500)).await.1.retry_after(), Some(secs(2500)));
    assert_eq!(report(scan(1)).await.1.retry_after(), None);
}
