//! Chains of services, each of which retries, on real sockets.

use flaky::{Server, Step, client};
use http::StatusCode;
use retry_runtime::{
    Breaker, BreakerState, Policy, RetryLayer, RetryMiddleware, ServerLayer, policy, retry,
    retrying, time_left, time_left_header, within,
};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Endpoint};
use tonic::{Request, Response, Status};
use tonic_health::pb::health_client::HealthClient;
use tonic_health::pb::health_server::{Health, HealthServer};
use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse};
use tower::{ServiceBuilder, ServiceExt};

const QUICK: Policy = policy!(base = "2ms");
const SHORT: Duration = Duration::from_millis(400);

#[retry(policy = QUICK, breaker = breaker, idempotent)]
async fn get(url: &str, breaker: &Breaker) -> reqwest::Result<()> {
    client().get(url).headers(time_left_header()).send().await?.error_for_status().map(drop)
}

fn lenient() -> Breaker {
    Breaker::new(u32::MAX, Duration::MAX)
}

/// Puts three axum services before `url`. Each tells when its handler has ended by itself.
async fn axum_chain(mut url: String, breaker: &Breaker) -> (String, mpsc::UnboundedReceiver<()>) {
    let (ended, ends) = mpsc::unbounded_channel();
    for _ in 0..3 {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let next =
            std::mem::replace(&mut url, format!("http://{}/", listener.local_addr().unwrap()));
        let (breaker, ended) = (breaker.clone(), ended.clone());
        let handler = async move || {
            let result = get(&next, &breaker).await;
            let _ = ended.send(());
            result.map_err(|_| StatusCode::BAD_GATEWAY)
        };
        let app =
            axum::Router::new().route("/", axum::routing::get(handler)).layer(ServerLayer::new());
        tokio::spawn(axum::serve(listener, app).into_future());
    }
    (url, ends)
}

#[tokio::test]
async fn over_http_a_dead_service_gets_five_requests_and_a_passing_fault_is_hidden() {
    for (statuses, is_ok, requests) in [(&[503][..], false, 5), (&[503, 503, 200], true, 3)] {
        let server = Server::start().await;
        let last = server.script("/", statuses.iter().copied().map(Step::status));
        let (url, _) = axum_chain(last, &lenient()).await;
        assert_eq!((get(&url, &lenient()).await.is_ok(), server.hits("/")), (is_ok, requests));
    }
}

#[tokio::test]
async fn every_handler_ends_with_its_callers_time_which_opens_no_breaker() {
    let (server, strict) = (Server::start().await, Breaker::new(1, Duration::MAX));
    let (url, mut ends) = axum_chain(server.script("/", [Step::hang()]), &strict).await;
    let caller = client().get(&url).header("grpc-timeout", "1500m").send();
    assert_eq!(caller.await.unwrap().status(), 502);
    assert!(std::iter::from_fn(|| ends.try_recv().ok()).count() >= 3 && server.hits("/") > 0);
    for time in ["0n", "1m", "30m"] {
        client().get(&url).header("grpc-timeout", time).send().await.unwrap();
    }
    assert_eq!(strict.state(), BreakerState::Closed);
    assert!(within(SHORT, get(&url, &strict)).await.is_err());
    assert_eq!(strict.state(), BreakerState::Open, "a limit of one's own counts");

    let (url, _) = axum_chain(server.url("/"), &lenient()).await;
    let strict = Breaker::new(1, Duration::MAX);
    let timed = retrying!(max = 0, timeout = "400ms", breaker = strict, idempotent, async || {
        client().get(&url).headers(time_left_header()).send().await?.error_for_status()
    });
    assert!(within(100 * SHORT, timed).await.is_err());
    assert_eq!(strict.state(), BreakerState::Open, "under a longer one too");
}

#[tokio::test(start_paused = true)]
async fn a_header_can_only_shorten_the_limit() {
    let handler = async |_| std::io::Result::Ok(http::Response::new(time_left()));
    let layer = ServerLayer::new().deadline(Duration::from_secs(60));
    let service = ServiceBuilder::new().layer(layer).service_fn(handler);
    let (grpc, envoy) = ("grpc-timeout", "x-envoy-expected-rq-timeout-ms");
    let ignored = ["99999999H", "18446744073709551615H", "-1S", "soon", "", "S", "5"];
    let cases = [(grpc, "20S", 19_000), (grpc, "0m", 0), (envoy, "100", 90), (envoy, "0", 60_000)];
    for (name, value, millis) in cases.into_iter().chain(ignored.map(|value| (grpc, value, 60_000)))
    {
        let request = http::Request::builder().header(name, value).body(()).unwrap();
        let left = service.clone().oneshot(request).await.unwrap().into_body();
        assert_eq!(left, Some(Duration::from_millis(millis)), "{value}");
    }
}

#[tokio::test]
async fn the_layers_send_the_time_left_only_if_asked() {
    let server = Server::start().await;
    let url = server.script("/", [Step::ok("")]);
    let forward = async |request: http::Request<String>| {
        client().execute(request.try_into()?).await.map(http::Response::from)
    };
    for middleware in [RetryMiddleware::new(QUICK), RetryMiddleware::new(QUICK).send_time_left()] {
        let http = reqwest_middleware::ClientBuilder::new(client()).with(middleware).build();
        http.get(&url).send().await.unwrap();
    }
    for layer in [RetryLayer::new(QUICK), RetryLayer::new(QUICK).send_time_left()] {
        let request = http::Request::get(&url).body(String::new()).unwrap();
        ServiceBuilder::new().layer(layer).service_fn(forward).oneshot(request).await.unwrap();
    }
    let requests = server.requests("/");
    assert!(
        requests
            .iter()
            .map(|request| request.header("grpc-timeout").is_some())
            .eq([false, true, false, true])
    );
}

#[retry(policy = QUICK, idempotent)]
async fn check(channel: &Channel, fault: &str) -> Result<Response<HealthCheckResponse>, Status> {
    let mut request = Request::new(HealthCheckRequest { service: fault.to_owned() });
    request.set_timeout(time_left().unwrap());
    HealthClient::new(channel.clone()).check(request).await
}

/// Calls the next service. The last one fails as often as the request says, or hangs.
struct Link {
    next: Option<Channel>,
    requests: Arc<AtomicU32>,
}

#[tonic::async_trait]
impl Health for Link {
    type WatchStream = futures_util::stream::Empty<Result<HealthCheckResponse, Status>>;

    async fn check(
        &self,
        request: Request<HealthCheckRequest>,
    ) -> Result<Response<HealthCheckResponse>, Status> {
        let fault = &request.get_ref().service;
        if let Some(next) = &self.next {
            return check(next, fault)
                .await
                .map_err(|_| Status::unavailable("the next one failed"));
        }
        let earlier = self.requests.fetch_add(1, Relaxed);
        match fault.parse() {
            Ok(failures) if earlier < failures => Err(Status::unavailable("down")),
            Ok(_) => Ok(Response::new(HealthCheckResponse::default())),
            Err(_) => {
                assert!(time_left().unwrap() < SHORT);
                std::future::pending().await
            }
        }
    }

    async fn watch(
        &self,
        _: Request<HealthCheckRequest>,
    ) -> Result<Response<Self::WatchStream>, Status> {
        Ok(Response::new(futures_util::stream::empty()))
    }
}

#[tokio::test]
async fn over_grpc_too() {
    let (requests, mut next) = (Arc::new(AtomicU32::new(0)), None);
    for _ in 0..4 {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint =
            Endpoint::from_shared(format!("http://{}", listener.local_addr().unwrap())).unwrap();
        let link =
            Link { next: next.replace(endpoint.connect_lazy()), requests: Arc::clone(&requests) };
        let server = tonic::transport::Server::builder()
            .layer(ServerLayer::new())
            .add_service(HealthServer::new(link));
        tokio::spawn(server.serve_with_incoming(TcpIncoming::from(listener)));
    }
    let first = next.unwrap();
    for (failures, expected) in [("2", (true, 3)), ("1000", (false, 5))] {
        assert_eq!((check(&first, failures).await.is_ok(), requests.swap(0, Relaxed)), expected);
    }
    assert!(within(SHORT, check(&first, "hang")).await.is_err());
    tokio::time::sleep(SHORT / 4).await;
    let sent = requests.load(Relaxed);
    tokio::time::sleep(SHORT).await;
    assert_eq!(requests.load(Relaxed), sent, "nothing goes on");
}
