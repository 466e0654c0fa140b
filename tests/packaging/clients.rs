//! Each integration, with the client's types as another crate names them.

use retry_runtime::{Policy, RetryLayer, RetryMiddleware, policy, report, retrying};
use tower::{ServiceBuilder, ServiceExt};

const ONCE_MORE: Policy = policy!(max = 1, backoff = none);

macro_rules! attempts {
    ($call:expr) => {
        report(retrying!(policy = ONCE_MORE, idempotent, async || $call)).await.1.attempts()
    };
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    // Bound but not listening, so every connection is refused.
    let closed = tokio::net::TcpSocket::new_v4()?;
    closed.bind("127.0.0.1:0".parse()?)?;
    let url = format!("http://{}", closed.local_addr()?);

    let old = retry_runtime::reqwest_012::client_builder().no_proxy().build()?;
    let new =
        reqwest_middleware::ClientBuilder::new(reqwest::Client::builder().no_proxy().build()?);
    let new = new.with(RetryMiddleware::new(ONCE_MORE)).build();
    let busy = |_| async { http::Response::builder().status(503).body(()) };
    let service = ServiceBuilder::new().layer(RetryLayer::new(ONCE_MORE)).service_fn(busy);
    let attempts = [
        attempts!(old.get(&url).send().await),
        attempts!(Err::<(), _>(tonic::Status::unavailable("down"))),
        attempts!(anyhow::Result::<()>::Err(sqlx::Error::PoolTimedOut.into())),
        report(new.get(&url).send()).await.1.attempts(),
        report(service.oneshot(http::Request::new(String::new()))).await.1.attempts(),
    ];
    assert_eq!(attempts, [2; 5]);
    println!("every integration ran");
    Ok(())
}
