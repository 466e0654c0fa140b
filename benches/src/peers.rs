//! What each library does about common faults, given 4 retries, a short backoff and nothing else.

use anyhow::{Context, ensure};
use axum::Router;
use backon::{ExponentialBuilder, Retryable};
use flaky::{Server, Step};
use reqwest::header::{HeaderMap, HeaderName};
use reqwest::{Client, Method, StatusCode};
use reqwest_retry::{RetryTransientMiddleware, policies::ExponentialBackoff};
use retry_runtime::{Download, ServerLayer, policy};
use std::pin::Pin;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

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
    /// Whether each request gets a key that is made where it is built.
    has_new_keys: bool,
}

type Answer<'a> = Pin<Box<dyn Future<Output = anyhow::Result<String>> + Send + 'a>>;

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
        let request =
            self.http.request(self.method.clone(), self.url).headers(self.key()).body(ORDER);
        Ok(request.send().await?.error_for_status()?.text().await?)
    }

    async fn send_through_middleware(self, layers: usize) -> anyhow::Result<String> {
        let backoff =
            ExponentialBackoff::builder().retry_bounds(BASE, 8 * BASE).build_with_max_retries(4);
        let builder = reqwest_middleware::ClientBuilder::new(self.http.clone());
        let builder = (0..layers).fold(builder, |builder, _| {
            builder.with(RetryTransientMiddleware::new_with_policy(backoff))
        });
        let request =
            builder.build().request(self.method.clone(), self.url).headers(self.key()).body(ORDER);
        Ok(request.send().await?.error_for_status()?.text().await?)
    }

    fn key(self) -> HeaderMap {
        static KEYS: AtomicU32 = AtomicU32::new(0);
        let name = HeaderName::from_static("idempotency-key");
        self.has_new_keys.then(|| (name, KEYS.fetch_add(1, Relaxed).into())).into_iter().collect()
    }
}

async fn get(library: Library, url: &str) -> anyhow::Result<String> {
    Call { library, http: &flaky::client(), method: &Method::GET, url, has_new_keys: false }
        .under(1)
        .await
}

/// Starts a service that retries `url`, and gives its own.
async fn service(library: Library, url: String) -> anyhow::Result<String> {
    let handler = async move || get(library, &url).await.map_err(|_| StatusCode::BAD_GATEWAY);
    let mut app = Router::new().fallback(handler);
    if matches!(library, Library::Ours) {
        app = app.layer(ServerLayer::new());
    }
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let own = format!("http://{}/", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, app).into_future());
    Ok(own)
}

/// Whether a file arrives from a server that cuts every answer of more than 100 bytes in half.
async fn downloads(library: Library, server: &Server) -> bool {
    const LENGTH: usize = 100_000;
    let url = server.route("/file", |request| {
        let from = request
            .header("Range")
            .and_then(|range| range["bytes=".len()..].trim_end_matches('-').parse().ok());
        let step = match from {
            Some(from) => Step::status(206)
                .header("Content-Range", format!("bytes {from}-{}/{LENGTH}", LENGTH - 1)),
            None => Step::status(200),
        };
        let rest = LENGTH - from.unwrap_or(0_usize);
        let step = step.header("ETag", "\"1\"").body("x".repeat(rest));
        if rest > 100 { step.cut() } else { step }
    });
    if !matches!(library, Library::Ours) {
        return get(library, &url).await.is_ok();
    }
    let (mut download, mut length) =
        (Download::new(flaky::client().get(url), policy!(base = "10ms")), 0);
    while let Ok(Some(chunk)) = download.chunk().await {
        length += chunk.len();
    }
    length == LENGTH
}

/// How long a call takes whose first answer stalls for 2 s.
async fn stalled(library: Library, server: &Server) -> anyhow::Result<Duration> {
    #[retry_runtime::retry(hedge = "50ms", idempotent)]
    async fn hedged(url: &str) -> anyhow::Result<String> {
        get(Library::Ours, url).await
    }
    let url = server.script("/slow", [Step::ok("").after(Duration::from_secs(2)), Step::ok("")]);
    let started = Instant::now();
    if matches!(library, Library::Ours) {
        hedged(&url).await?
    } else {
        get(library, &url).await?
    };
    Ok(started.elapsed())
}

async fn column(library: Library) -> anyhow::Result<[String; 9]> {
    let (server, http) = (Server::start().await, flaky::client());
    let call = async |method: Method, path: &str, steps: Vec<Step>, layers| {
        let url = server.script(path, steps);
        Call { library, http: &http, method: &method, url: &url, has_new_keys: path == "/keyed" }
            .under(layers)
            .await
            .is_ok()
    };
    let paid = Step::ok("paid").charging();
    let throttled = Step::status(429).header("Retry-After", "2");
    call(Method::POST, "/pay", vec![Step::reset().charging(), paid.clone()], 1).await;
    let unkeyed = server.charges(ORDER);
    call(Method::POST, "/keyed", vec![Step::reset().charging(), paid], 1).await;
    call(Method::GET, "/missing", vec![Step::status(404)], 1).await;
    call(Method::GET, "/throttled", vec![throttled, Step::ok("")], 1).await;
    let is_mended = call(Method::GET, "/cut", vec![Step::ok("whole").cut(), Step::ok("")], 1).await;
    call(Method::GET, "/dead", vec![Step::status(503)], 3).await;
    let behind = service(library, server.script("/behind", [Step::status(503)])).await?;
    ensure!(get(library, &service(library, behind).await?).await.is_err());
    let yes_or_no = |is_so| if is_so { "yes" } else { "no" }.to_owned();
    let requests = server.requests("/throttled");
    let waited = requests.get(1).context("a 429 was not retried")?.at - requests[0].at;
    Ok([
        unkeyed.to_string(),
        (server.charges(ORDER) - unkeyed).to_string(),
        server.hits("/missing").to_string(),
        format!("{:.1} s", waited.as_secs_f64()),
        yes_or_no(is_mended),
        server.hits("/dead").to_string(),
        server.hits("/behind").to_string(),
        format!("{:.2} s", stalled(library, &server).await?.as_secs_f64()),
        yes_or_no(downloads(library, &server).await),
    ])
}

pub fn run() -> anyhow::Result<()> {
    const ROWS: [&str; 9] = [
        "Charges, when the reply to a POST without a key is lost",
        "The same, with a key that is made anew for each request",
        "Requests for a 404",
        "Wait after `Retry-After: 2`",
        "Retries a reply that is cut short",
        "Requests to a dead server, from three nested calls in one task",
        "The same from a client and a chain of two services (ours with `ServerLayer`)",
        "A call whose first answer stalls for 2 s (ours with `hedge = \"50ms\"`)",
        "Gets a file whose every transfer is cut half-way (ours with `Download`)",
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
