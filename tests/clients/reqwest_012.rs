use crate::{judged, quickly};
use flaky::{Server, Step};
use reqwest012::{Client, Method, Response};
use retry_runtime::{Interrupted, Stop, retry};
use std::time::Duration;

fn client() -> Client {
    retry_runtime::reqwest_012::client_builder().no_proxy().build().unwrap()
}

#[tokio::test]
async fn its_errors_are_judged_as_those_of_the_newer_version() {
    let (server, http) = (Server::start().await, client());
    let cases = [
        (Step::status(429).header("Retry-After", "7"), (2, Some(Duration::from_secs(7)))),
        (Step::status(404), (1, None)),
        (Step::reset(), (2, None)),
        (Step::ok("[1, 2, 3]").cut(), (2, None)),
        (Step::ok("<html>"), (1, None)),
    ];
    for (step, expected) in cases {
        let url = server.script("/", [step]);
        let got = judged!(
            reqwest012::Error,
            async { http.get(&url).send().await?.error_for_status()?.json::<Vec<u8>>().await }
                .await
        );
        assert_eq!(got, expected);
    }
}

#[tokio::test]
async fn its_responses_writes_and_cuts_are_seen() {
    #[retry(max = 1, timeout = "300ms", idempotent)]
    async fn send(method: &Method, url: &str) -> reqwest012::Result<Response> {
        client().request(method.clone(), url).send().await
    }
    let server = Server::start().await;
    let url = server.script("/", [Step::status(503)]);
    assert_eq!(quickly(send(&Method::GET, &url)).await.1.stop(), Some(Stop::Attempts));
    assert_eq!(quickly(send(&Method::POST, &url)).await.1.stop(), Some(Stop::Unrepeatable));
    let error = send(&Method::POST, &server.script("/", [Step::hang()])).await.unwrap_err();
    assert!(error.is_timeout() && Interrupted::find(&error).is_some());
}
