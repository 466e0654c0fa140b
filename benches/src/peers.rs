//! What each library does about common faults, given 4 retries, a short backoff and nothing else.

use anyhow::Context;
use backon::{ExponentialBuilder, Retryable};
use flaky::{Server, Step};
use reqwest::{Client, Method};
use reqwest_retry::{RetryTransientMiddleware, policies::ExponentialBackoff};
use std::pin::Pin;
use std::time::Duration;

const BASE: Duration = Duration::from_millis(10);
const ORDER: &str = "order";

#[derive(Clone, Copy)]
enum Library {
    Ours,
    Backon,
    TokioRetry,
    ReqwestRetry,
}

#[derive(Clone, Copy)]
struct Call<'a> {
    library: Library,
    http: &'a Client,
    method: &'a Method,
    url: &'a str,
}

type Answer<'a> = Pin<Box<dyn Future<Output = anyhow::Result<String>> + 'a>>;

impl<'a> Call<'a> {
    /// Sends the request under so many layers of the library.
    fn under(self, layers: usize) -> Answer<'a> {
        let inner = move || self.under(layers - 1);
        match self.library {
            _ if layers == 0 => Box::pin(self.send()),
            Library::Ours => {
                Box::pin(retry_runtime::retrying!(base = "10ms", idempotent, async move || inner()
                    .await))
            }
            Library::Backon => Box::pin(
                inner.retry(ExponentialBuilder::new().with_max_times(4).with_min_delay(BASE)),
            ),
            Library::TokioRetry => {
                let waits = tokio_retry::strategy::ExponentialBackoff::from_millis(2).factor(5);
                Box::pin(tokio_retry::Retry::start(waits.take(4), inner))
            }
            Library::ReqwestRetry => Box::pin(self.send_through_middleware(layers)),
        }
    }

    #[retry_runtime::observe]
    async fn send(self) -> anyhow::Result<String> {
        let request = self.http.request(self.method.clone(), self.url).body(ORDER);
        Ok(request.send().await?.error_for_status()?.text().await?)
    }

    async fn send_through_middleware(self, layers: usize) -> anyhow::Result<String> {
        let backoff =
            ExponentialBackoff::builder().retry_bounds(BASE, 8 * BASE).build_with_max_retries(4);
        let builder = reqwest_middleware::ClientBuilder::new(self.http.clone());
        let builder = (0..layers).fold(builder, |builder, _| {
            builder.with(RetryTransientMiddleware::new_with_policy(backoff))
        });
        let request = builder.build().request(self.method.clone(), self.url).body(ORDER);
        Ok(request.send().await?.error_for_status()?.text().await?)
    }
}

async fn column(library: Library) -> anyhow::Result<[String; 5]> {
    let (server, http) = (Server::start().await, flaky::client());
    let call = async |method: Method, path: &str, steps: Vec<Step>, layers| {
        let url = server.script(path, steps);
        Call { library, http: &http, method: &method, url: &url }.under(layers).await.is_ok()
    };
    let paid = Step::ok("paid").charging();
    let throttled = Step::status(429).header("Retry-After", "2");
    call(Method::POST, "/pay", vec![Step::reset().charging(), paid], 1).await;
    call(Method::GET, "/missing", vec![Step::status(404)], 1).await;
    call(Method::GET, "/throttled", vec![throttled, Step::ok("")], 1).await;
    let is_mended = call(Method::GET, "/cut", vec![Step::ok("whole").cut(), Step::ok("")], 1).await;
    call(Method::GET, "/dead", vec![Step::status(503)], 3).await;
    let requests = server.requests("/throttled");
    let waited = requests.get(1).context("a 429 was not retried")?.at - requests[0].at;
    Ok([
        server.charges(ORDER).to_string(),
        server.hits("/missing").to_string(),
        format!("{:.1} s", waited.as_secs_f64()),
        (if is_mended { "yes" } else { "no" }).to_owned(),
        server.hits("/dead").to_string(),
    ])
}

pub fn run() -> anyhow::Result<()> {
    const ROWS: [&str; 5] = [
        "Charges, when the reply to a POST without a key is lost",
        "Requests for a 404",
        "Wait after `Retry-After: 2`",
        "Retries a reply that is cut short",
        "Requests to a dead server, from three nested layers",
    ];
    let runtime = crate::measure::runtime();
    let libraries = [Library::Ours, Library::Backon, Library::TokioRetry, Library::ReqwestRetry];
    let columns = libraries.into_iter().map(|library| runtime.block_on(column(library)));
    let columns = columns.collect::<anyhow::Result<Vec<_>>>()?;
    println!("| | This crate | backon | tokio-retry | reqwest-retry |\n|---|---|---|---|---|");
    for (index, row) in ROWS.iter().enumerate() {
        let cells: Vec<_> = columns.iter().map(|column| column[index].as_str()).collect();
        println!("| {row} | {} |", cells.join(" | "));
    }
    Ok(())
}
