use crate::judged;
use retry_runtime::Classify;
use std::time::Duration;
use tokio::net::TcpListener;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Endpoint, Server};
use tonic::{Code, Request, Response, Status};
use tonic_health::pb::health_client::HealthClient;
use tonic_health::pb::health_server::{Health, HealthServer};
use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse};
use tonic_types::{ErrorDetails, StatusExt};

/// Fails with the code and the pushback that the request names.
struct Failing;

#[tonic::async_trait]
impl Health for Failing {
    type WatchStream = futures_util::stream::Empty<Result<HealthCheckResponse, Status>>;

    async fn check(
        &self,
        request: Request<HealthCheckRequest>,
    ) -> Result<Response<HealthCheckResponse>, Status> {
        let (code, pushback) = request.get_ref().service.split_once(' ').unwrap();
        let code = Code::from_i32(code.parse().unwrap());
        match pushback {
            "hang" => std::future::pending().await,
            "info" => {
                let details = ErrorDetails::with_retry_info(Some(Duration::from_secs(7)));
                return Err(Status::with_error_details(code, "as asked", details));
            }
            "large" => {
                return Err(Status::new(code, "grpc: received message larger than max (9 vs. 4)"));
            }
            _ => {}
        }
        let mut status = Status::new(code, "as asked");
        if !pushback.is_empty() {
            status.metadata_mut().insert("grpc-retry-pushback-ms", pushback.parse().unwrap());
        }
        Err(status)
    }

    async fn watch(
        &self,
        _: Request<HealthCheckRequest>,
    ) -> Result<Response<Self::WatchStream>, Status> {
        Ok(Response::new(futures_util::stream::empty()))
    }
}

async fn listen() -> (TcpListener, Endpoint) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint =
        Endpoint::from_shared(format!("http://{}", listener.local_addr().unwrap())).unwrap();
    (listener, endpoint)
}

async fn check(endpoint: &Endpoint, code: i32, pushback: &str) -> Result<(), Status> {
    let request = HealthCheckRequest { service: format!("{code} {pushback}") };
    HealthClient::new(endpoint.connect_lazy()).check(request).await.map(drop)
}

#[tokio::test]
async fn every_code_has_its_verdict_and_pushback_is_obeyed() {
    let (listener, endpoint) = listen().await;
    tokio::spawn(
        Server::builder()
            .add_service(HealthServer::new(Failing))
            .serve_with_incoming(TcpIncoming::from(listener)),
    );
    for code in 1..=16 {
        let is_retried = matches!(
            Code::from_i32(code),
            Code::Unavailable | Code::Aborted | Code::ResourceExhausted
        );
        assert_eq!(
            judged!(Status, check(&endpoint, code, "").await),
            (1 + usize::from(is_retried), None),
            "{code}"
        );
    }
    for (pushback, expected) in [
        ("1500", (2, Some(Duration::from_millis(1500)))),
        ("-1", (1, None)),
        ("soon", (1, None)),
        ("info", (2, Some(Duration::from_secs(7)))),
        ("large", (1, None)),
    ] {
        assert_eq!(
            judged!(Status, check(&endpoint, Code::ResourceExhausted as i32, pushback).await),
            expected
        );
    }
    assert!(Classify::failure(&Status::resource_exhausted("")).is_throttled());
}

#[tokio::test]
async fn a_connection_that_is_refused_or_lost_is_retried() {
    let (listener, endpoint) = listen().await;
    let hang_up = tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    assert_eq!(judged!(Status, check(&endpoint, 0, "").await), (2, None));
    hang_up.abort();
    hang_up.await.unwrap_err();
    assert_eq!(judged!(Status, check(&endpoint, 0, "").await), (2, None));
    assert_eq!(judged!(tonic::transport::Error, endpoint.connect().await), (2, None));
}

#[tokio::test(start_paused = true)]
async fn a_cut_call_gives_a_status() {
    let hung =
        retry_runtime::retrying!(deadline = "1s", idempotent, async || std::future::pending::<
            Result<(), Status>,
        >()
        .await);
    assert_eq!(hung.await.unwrap_err().code(), Code::DeadlineExceeded);
}

#[tokio::test]
async fn a_timeout_on_either_side_is_retried_and_counted() {
    const SHORT: Duration = Duration::from_millis(20);
    for mut server in [Server::builder(), Server::builder().timeout(SHORT)] {
        let (listener, endpoint) = listen().await;
        tokio::spawn(
            server
                .add_service(HealthServer::new(Failing))
                .serve_with_incoming(TcpIncoming::from(listener)),
        );
        let endpoint = endpoint.timeout(5 * SHORT);
        assert!(check(&endpoint, 0, "hang").await.unwrap_err().failure().is_timeout());
        assert_eq!(judged!(Status, check(&endpoint, 0, "hang").await), (2, None));
        let request = || HealthCheckRequest { service: "0 hang".into() };
        let client =
            || HealthClient::new(tower::timeout::Timeout::new(endpoint.connect_lazy(), SHORT / 2));
        assert_eq!(judged!(Status, client().check(request()).await), (2, None));
    }
}

#[tokio::test]
async fn a_stream_that_is_cut_is_retried() {
    for sent in [&[0, 0, 0, 0, 9, 1][..], &[0; 5]] {
        let (listener, endpoint) = listen().await;
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(async move {
                    let mut connection = h2::server::handshake(socket).await.unwrap();
                    let mut requests = Vec::new();
                    while let Some(Ok((request, mut reply))) = connection.accept().await {
                        let mut body = reply.send_response(http::Response::new(()), false).unwrap();
                        body.send_data(sent.into(), true).unwrap();
                        requests.push(request);
                    }
                });
            }
        });
        assert_eq!(judged!(Status, check(&endpoint, 0, "").await), (2, None), "{sent:?}");
    }
}
