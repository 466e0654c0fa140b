//! Judges a fault as a `reqwest::Error`, in an enum and in anyhow.

use reqwest::RequestBuilder;
use retry_runtime::{Classify, Report, report, retry, testing};
use std::net::SocketAddr;
use tokio::net::{TcpListener, TcpStream};

pub const TRANSIENT: usize = 2;
pub const PERMANENT: usize = 1;

#[derive(Debug, thiserror::Error, Classify)]
enum ApiError {
    #[error(transparent)]
    Http(#[from] reqwest::Error),
}

#[derive(Clone, Copy)]
pub enum Read {
    Bytes,
    Text,
    Json,
}

#[retry_runtime::observe]
async fn fetch(request: RequestBuilder, read: Read) -> reqwest::Result<()> {
    let response = request.send().await?;
    match read {
        Read::Bytes => response.bytes().await.map(drop),
        Read::Text => response.text().await.map(drop),
        Read::Json => response.json::<serde_json::Value>().await.map(drop),
    }
}

/// Checks that each way of reading makes `attempts`, under each kind of error.
pub async fn assert_attempts_reading(
    attempts: usize,
    reads: &[Read],
    request: &dyn Fn() -> RequestBuilder,
) {
    #[retry(max = 1, idempotent)]
    async fn direct(request: &dyn Fn() -> RequestBuilder, read: Read) -> reqwest::Result<()> {
        fetch(request(), read).await
    }
    #[retry(max = 1, idempotent)]
    async fn derived(request: &dyn Fn() -> RequestBuilder, read: Read) -> Result<(), ApiError> {
        Ok(fetch(request(), read).await?)
    }
    #[retry(max = 1, idempotent)]
    async fn erased(request: &dyn Fn() -> RequestBuilder, read: Read) -> anyhow::Result<()> {
        anyhow::Context::context(fetch(request(), read).await, "fetching")
    }
    for &read in reads {
        let (result, direct) = quickly(direct(request, read)).await;
        let error = result.unwrap_err();
        assert!(retry_runtime::Interrupted::find(&error).is_none(), "the fault never showed");
        let reports = [
            direct,
            quickly(derived(request, read)).await.1,
            quickly(erased(request, read)).await.1,
        ];
        for report in reports {
            assert_eq!(report.attempts(), attempts, "{error:?}\n{report:#?}");
            assert!(
                report
                    .events()
                    .iter()
                    .all(|event| event.error.as_ref().is_some_and(|text| !text.contains("SECRET")))
            );
        }
    }
}

pub async fn assert_attempts(attempts: usize, request: impl Fn() -> RequestBuilder) {
    assert_attempts_reading(attempts, &[Read::Bytes, Read::Text, Read::Json], &request).await;
}

/// Hands each connection to `serve`, until the test's runtime ends.
pub async fn listen<F: Future<Output = ()> + Send + 'static>(
    serve: impl Fn(TcpStream) -> F + Send + 'static,
) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            tokio::spawn(serve(socket));
        }
    });
    address
}

/// Runs calls over real sockets without their waits.
pub async fn quickly<F: Future>(future: F) -> (F::Output, Report) {
    report(testing::skip_waits(future)).await
}
