//! A response is judged however the body checks it, and other types' methods are left alone.

use crate::support::{hints, quickly, secs};
use anyhow::{anyhow, bail, ensure};
use flaky::{Server, Step, client};
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use retry_runtime::{Classify, Stop, observe, retry};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

#[derive(Debug, thiserror::Error, Classify)]
#[error("failed")]
enum ApiError {
    Http(#[from] reqwest::Error),
    Number {
        status: u16,
        body: String,
    },
    Typed {
        status: StatusCode,
        body: String,
    },
    Waiting {
        status: u16,
        #[classify(after)]
        wait: Option<Duration>,
    },
    #[classify(permanent)]
    OutOfCredit,
}

async fn unobserved(request: RequestBuilder) -> reqwest::Result<Response> {
    request.send().await
}

#[observe]
async fn observed(request: RequestBuilder) -> anyhow::Result<()> {
    if request.send().await?.status().is_success() { Ok(()) } else { bail!("no") }
}

struct Api {
    http: Arc<Client>,
}

static HTTP: LazyLock<Client> = LazyLock::new(client);

/// Each body must give every response the same verdict and wait.
macro_rules! bodies {
    ($($name:ident -> $error:ty: |$http:ident, $url:ident| $body:expr;)*) => {$(
        #[tokio::test]
        async fn $name() {
            #[retry(max = 1, idempotent)]
            async fn call($http: &Client, $url: &str) -> Result<(), $error> {
                $body
            }
            let (server, http) = (Server::start().await, client());
            let cases = [
                (Step::status(503).body("<html>"), 2, None),
                (Step::status(429).header("Retry-After", "20"), 2, Some(secs(20))),
                (Step::status(503).header("x-should-retry", "false"), 1, None),
                (Step::status(401), 1, None),
            ];
            for (step, attempts, asked) in cases {
                let (result, report) = quickly(call(&http, &server.script("/", [step]))).await;
                assert!(result.is_err() && report.stop() != Some(Stop::Unclassified), "{report:?}");
                assert_eq!((report.attempts(), report.retry_after()), (attempts, asked), "{report:?}");
            }
        }
    )*};
}

bodies! {
    bail -> anyhow::Error: |http, url| {
        let status = http.get(url).send().await?.status();
        if !status.is_success() { bail!("{status}") }
        Ok(())
    };
    status_as_a_number -> ApiError: |http, url| {
        let response = http.get(url).send().await?;
        Err(ApiError::Number { status: response.status().as_u16(), body: response.text().await? })
    };
    status_as_its_type -> ApiError: |http, url| {
        let request = http.get(url);
        let response = request.send().await?;
        Err(ApiError::Typed { status: response.status(), body: response.text().await? })
    };
    a_wait_that_is_none -> ApiError: |http, url| {
        Err(ApiError::Waiting { status: http.get(url).send().await?.status().into(), wait: None })
    };
    json_of_an_error_page -> reqwest::Error: |http, url| http.get(url).send().await?.json::<Vec<Vec<u8>>>().await.map(drop);
    execute_of_a_value -> anyhow::Error: |http, url| {
        http.execute(http.get(url).build()?).await?;
        bail!("no")
    };
    execute_on_a_field -> anyhow::Error: |http, url| {
        let api = Api { http: http.clone().into() };
        let request = http::Request::get(url).body("")?.try_into()?;
        api.http.execute(request).await?;
        bail!("no")
    };
    execute_on_a_value -> anyhow::Error: |http, url| {
        client().execute(http.get(url).build()?).await?;
        bail!("no")
    };
    execute_on_a_static -> anyhow::Error: |http, url| {
        self::HTTP.execute(http.get(url).build().unwrap()).await?;
        bail!("no")
    };
    a_helpers_response -> anyhow::Error: |http, url| {
        let response = unobserved(http.get(url)).await?;
        ensure!(response.status().is_success());
        Ok(())
    };
    a_helpers_response_decoded -> anyhow::Error: |http, url| Ok(unobserved(http.get(url)).await?.json().await?);
    an_observed_helper -> anyhow::Error: |http, url| observed(http.get(url)).await;
    inside_a_macro -> anyhow::Error: |http, url| {
        tokio::select! { sent = http.get(url).send() => Err(anyhow!("{:?}", sent.is_ok())) }
    };
}

#[tokio::test]
async fn an_errors_own_opinion_outranks_the_response() {
    #[retry(idempotent)]
    async fn call(url: &str) -> Result<(), ApiError> {
        client().get(url).send().await?;
        Err(ApiError::OutOfCredit)
    }
    let server = Server::start().await;
    assert_eq!(quickly(call(&server.script("/", [Step::status(429)]))).await.1.attempts(), 1);
}

#[tokio::test]
async fn only_the_last_request_decides() {
    #[retry(max = 1, idempotent)]
    async fn call(urls: [&str; 2]) -> anyhow::Result<()> {
        for url in urls {
            client().get(url).send().await.map_err(|error| anyhow!("as text: {error}"))?;
        }
        bail!("no")
    }
    let server = Server::start().await;
    let busy = server.script("/busy", [Step::status(503).header("Retry-After", "9")]);
    let (fine, reset) =
        (server.script("/fine", [Step::ok("")]), server.script("/reset", [Step::reset()]));
    assert_eq!(quickly(call([&busy, &fine])).await.1.stop(), Some(Stop::Unclassified));
    assert_eq!(hints(&quickly(call([&fine, &busy])).await.1), [Some(secs(9)); 2]);
    assert_eq!(hints(&quickly(call([&busy, &reset])).await.1), [None; 2]);
}

#[derive(Default)]
struct Batch(Vec<u8>);

impl Batch {
    fn send(&mut self) -> usize {
        self.0.push(0);
        self.0.len()
    }

    fn commit(self) -> usize {
        self.0.len()
    }

    fn text(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }

    fn execute<'a>(&self, sql: &'a str) -> &'a str {
        &sql[self.0.len().min(1)..]
    }
}

#[derive(Clone, Copy)]
struct Query(u8);

impl Query {
    fn execute(self, batch: &mut Batch) {
        batch.0.push(self.0);
    }

    const fn bytes(self) -> usize {
        self.0 as usize
    }
}

struct Pool;

impl Pool {
    fn execute(&self, job: impl FnOnce(u8) -> u32) -> u32 {
        job(size_of_val(self).try_into().unwrap())
    }
}

#[tokio::test]
#[allow(clippy::all, clippy::pedantic, reason = "the odd forms are the point")]
async fn methods_of_the_same_names_work_as_before() {
    #[retry(idempotent)]
    async fn call(lent: &mut Batch) -> anyhow::Result<usize> {
        const SIZE: usize = Query(2).bytes();
        let (mut batch, query, pool) = (Batch::default(), Query(1), Pool);
        batch.send();
        async { batch.send() }.await;
        batch.text().push(1);
        (batch).text().push(1);
        let mut batches = [Batch::default()];
        batches[0].send();
        async { query.execute(lent) }.await;
        query.execute(lent);
        assert_eq!(batch.execute(format!("x{SIZE}").as_str()).len(), 1);
        assert_eq!(pool.execute(|number| number.count_ones()), 0);
        assert_eq!(("ab".bytes().len(), stringify!(batch.send())), (2, "batch.send()"));
        let text = String::from("abc");
        let failed = (|| Ok(ensure!(text.bytes().len() == 0)))().unwrap_err();
        assert!(failed.to_string().starts_with("Condition failed"));
        ensure!(text.bytes().count() == 3);
        Ok(batch.commit() + batches[0].0.len() + lent.send())
    }
    assert_eq!(call(&mut Batch::default()).await.unwrap(), 8);
}

#[tokio::test]
async fn the_text_of_a_failed_condition_is_as_written() {
    #[retry(idempotent)]
    async fn call(url: &str) -> anyhow::Result<()> {
        let response = unobserved(client().get(url)).await?;
        anyhow::ensure!(response.status().is_success());
        Ok(())
    }
    let server = Server::start().await;
    let error = call(&server.url("/missing")).await.unwrap_err();
    assert_eq!(error.to_string(), "Condition failed: `response.status().is_success()`");
}

#[tokio::test(start_paused = true)]
async fn a_response_of_the_http_crate_is_judged_too() {
    let response = |status: u16| http::Response::builder().status(status).body(()).unwrap();
    for (status, attempts, stop) in [(200, 1, Stop::Succeeded), (503, 5, Stop::Attempts)] {
        let returned = retry_runtime::retrying!(idempotent, async || anyhow::Ok(response(status)));
        let checked = retry_runtime::retrying!(idempotent, async || -> anyhow::Result<()> {
            if response(status).status().is_success() { Ok(()) } else { bail!("no") }
        });
        for report in [quickly(returned).await.1, quickly(checked).await.1] {
            assert_eq!((report.attempts(), report.stop()), (attempts, Some(stop)));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn json_that_ends_early_is_final_if_the_body_is_known_to_be_whole() {
    use http::Version;
    for (version, status, attempts) in
        [(Version::HTTP_11, 200, 5), (Version::HTTP_11, 204, 1), (Version::HTTP_2, 200, 1)]
    {
        let head = || http::Response::builder().version(version).status(status);
        let parsed = retry_runtime::retrying!(idempotent, async || {
            Response::from(head().body("[").unwrap()).json::<Vec<u8>>().await
        });
        assert_eq!(quickly(parsed).await.1.attempts(), attempts, "{version:?} {status}");
    }
}
