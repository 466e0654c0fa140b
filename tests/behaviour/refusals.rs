//! What shows that a write was not applied, and what doesn't.

use crate::support::{hints, quickly, secs};
use flaky::{Server, Step, client};
use futures_util::future::try_join;
use reqwest::{Client, Method, Response};
use retry_runtime::{Classify, Failure, Verdict, no_retry, report, retry};

#[retry(max = 1, statuses = [408, 424, 429, 499, 503], idempotent)]
async fn any(http: &Client, method: &Method, url: &str) -> reqwest::Result<Response> {
    http.request(method.clone(), url).send().await?.error_for_status()
}

#[tokio::test]
async fn only_a_status_that_says_so_is_a_refusal() {
    let (server, http) = (Server::start().await, client());
    let refusals = [400, 401, 402, 403, 404, 413, 422, 429].map(|status| (status, false));
    for (status, applied) in
        refusals.into_iter().chain([406, 408, 424, 460, 499].map(|status| (status, true)))
    {
        let (_, report) =
            quickly(any(&http, &Method::POST, &server.script("/", [Step::status(status)]))).await;
        assert_eq!(
            (report.may_have_applied(), report.attempts() == 2),
            (applied, status == 429),
            "{status}"
        );
    }
}

#[tokio::test]
async fn a_refusal_after_a_redirect_to_the_same_url_is_none() {
    let server = Server::start().await;
    let url = server.script("/", [Step::status(303).header("Location", "/"), Step::status(429)]);
    let (_, report) = quickly(any(&client(), &Method::POST, &url)).await;
    assert_eq!((report.attempts(), report.may_have_applied()), (1, true));
}

#[tokio::test]
async fn a_failed_connection_is_one_only_where_no_redirect_can_have_come_first() {
    let server = Server::start().await;
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let closed = format!("http://{closed}/");
    let moved = server.script("/", [Step::status(303).header("Location", &closed)]);
    let replaced =
        flaky::client_builder().redirect(reqwest::redirect::Policy::limited(3)).build().unwrap();
    let cases =
        [(&client(), &closed, true), (&client(), &moved, false), (&replaced, &moved, false)];
    for (http, url, is_refused) in cases {
        let (_, report) = quickly(any(http, &Method::POST, url)).await;
        assert_eq!((report.attempts() == 2, !report.may_have_applied()), (is_refused, is_refused));
    }
}

#[tokio::test]
async fn an_error_can_state_one() {
    #[derive(Debug, thiserror::Error)]
    #[error("ratelimited")]
    struct Limited;
    impl Classify for Limited {
        fn classify(&self) -> Verdict {
            Verdict::Transient
        }

        fn failure(&self) -> Failure {
            Failure::new(Verdict::Transient).refused()
        }
    }
    #[retry(max = 1, on_interrupt = |_| Limited, idempotent)]
    async fn call(method: &Method, url: &str) -> Result<(), Limited> {
        client().request(method.clone(), url).send().await.unwrap();
        Err(Limited)
    }
    let server = Server::start().await;
    let url = server.script("/", [Step::ok("ratelimited").header("Retry-After", "7")]);
    for method in [Method::GET, Method::POST] {
        let (_, report) = quickly(call(&method, &url)).await;
        assert_eq!((hints(&report), report.may_have_applied()), (vec![Some(secs(7)); 2], false));
    }
    // After a redirect the error is about another request.
    let url = server.script("/moved", [Step::status(303).header("Location", "/")]);
    let (_, report) = quickly(call(&Method::POST, &url)).await;
    assert_eq!((server.hits("/moved"), report.may_have_applied()), (1, true));
}

#[tokio::test]
async fn a_write_that_is_dropped_in_flight_may_have_been_applied() {
    let (server, http) = (Server::start().await, client());
    let url = server.script("/", [Step::hang()]);
    let give_up = async {
        for _ in 0..1000 {
            if server.hits("/") > 0 {
                break;
            }
            tokio::time::sleep(crate::support::ms(5)).await;
        }
        Err::<(), _>(http.get("no URL").build().unwrap_err())
    };
    let (result, report) = report(try_join(any(&http, &Method::POST, &url), give_up)).await;
    assert!(result.is_err() && report.may_have_applied());
}

#[tokio::test]
async fn a_write_that_is_not_seen_may_have_been_applied() {
    #[retry(max = 0, key = url)]
    async fn replace(url: &str, sdk: impl Fn(String) -> std::io::Result<()>) -> anyhow::Result<()> {
        client().delete(url).send().await?;
        Ok(sdk(idempotency_key.to_string())?)
    }
    #[retry(idempotent)]
    async fn marked() -> std::io::Result<()> {
        no_retry();
        Err(crate::support::reset())
    }
    let server = Server::start().await;
    let url = server.script("/", [Step::status(404)]);
    assert!(quickly(replace(&url, |_| Err(crate::support::reset()))).await.1.may_have_applied());
    assert!(quickly(marked()).await.1.may_have_applied());
}

#[tokio::test]
async fn the_safe_methods_of_the_registry_are_no_writes() {
    let (server, http) = (Server::start().await, client());
    let url = server.script("/", [Step::status(503)]);
    for (name, is_safe) in
        [("PROPFIND", true), ("REPORT", true), ("QUERY", true), ("LOCK", false), ("BREW", false)]
    {
        let (_, report) = quickly(any(&http, &name.parse().unwrap(), &url)).await;
        assert_eq!(
            (report.attempts() == 2, !report.may_have_applied()),
            (is_safe, is_safe),
            "{name}"
        );
    }
}
