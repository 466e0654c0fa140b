//! Clients as people have them, each fitted by the options of the middleware or the layer alone.

use crate::quickly;
use flaky::{Server, Step, client};
use http::{Method, Request};
use hyper::body::{Body, Bytes, Frame};
use reqwest_middleware::ClientBuilder;
use retry_runtime::{
    Breaker, BreakerState, Interrupted, Limit, RetryLayer, RetryMiddleware, policy,
};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::time::Duration;
use tower::{BoxError, ServiceBuilder, ServiceExt};

/// Only one that is no stream can be copied.
struct Upload {
    data: Option<Bytes>,
    is_stream: bool,
}

impl Upload {
    fn try_clone(&self) -> Option<Self> {
        (!self.is_stream).then(|| Self { data: self.data.clone(), is_stream: false })
    }
}

impl Body for Upload {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        Poll::Ready(self.data.take().map(|data| Ok(Frame::data(data))))
    }
}

#[tokio::test]
async fn a_hyper_client_whose_body_has_only_try_clone() {
    let send = async |request: Request<Upload>| {
        let socket = tokio::net::TcpStream::connect(request.headers()["host"].to_str()?).await?;
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(hyper_util::rt::TokioIo::new(socket)).await?;
        tokio::spawn(connection);
        Ok::<_, BoxError>(sender.send_request(request).await?)
    };
    let layer = RetryLayer::new(policy!()).copy_with(|request: &Request<Upload>| {
        let mut copy = Request::new(request.body().try_clone()?);
        (*copy.method_mut(), *copy.headers_mut()) =
            (request.method().clone(), request.headers().clone());
        Some(copy)
    });
    let service = ServiceBuilder::new().layer(layer).service_fn(send);
    for (is_stream, status, requests) in [(false, 200, 3), (true, 503, 1)] {
        let server = Server::start().await;
        server.script("/", [Step::status(503), Step::reset(), Step::ok("")]);
        let put = Request::put("/").header("host", &server.url("")["http://".len()..]);
        let put = put.body(Upload { data: Some("manifest".into()), is_stream }).unwrap();
        assert_eq!(quickly(service.clone().oneshot(put)).await.0.unwrap().status(), status);
        let bodies: Vec<_> = server.requests("/").into_iter().map(|request| request.body).collect();
        assert_eq!(bodies, vec![b"manifest"; requests]);
    }
}

#[tokio::test]
async fn a_client_that_repeats_some_posts_and_counts_its_retries() {
    macro_rules! with_options {
        ($layer:expr, $retries:expr) => {{
            let retries = Arc::clone($retries);
            $layer
                .name("github")
                .idempotent(|method, path| method == Method::POST && path == "/graphql")
                .when(|failure| (failure.status() == Some(401)).then_some(true))
                .on_retry(move |event| {
                    assert!(event.wait().is_some() && event.error.is_some());
                    retries.fetch_add(1, Relaxed);
                })
        }};
    }
    let (server, retries) = (Server::start().await, &Arc::new(AtomicU32::new(0)));
    let http = ClientBuilder::new(client())
        .with(with_options!(RetryMiddleware::new(policy!(max = 2)), retries))
        .build();
    let forward = async |request: Request<String>| {
        client().execute(request.try_into()?).await.map(http::Response::from)
    };
    let service = ServiceBuilder::new()
        .layer(with_options!(RetryLayer::new(policy!(max = 2)), retries))
        .service_fn(forward);
    let cases = [
        (Method::POST, "/graphql", 502, 2),
        (Method::POST, "/issues", 502, 0),
        (Method::PATCH, "/graphql", 502, 0),
        (Method::GET, "/user", 401, 2),
        (Method::GET, "/user", 404, 0),
        (Method::GET, "/user", 503, 2),
    ];
    for (method, path, status, expected) in cases {
        let url = server.script(path, [Step::status(status)]) + "?page=1";
        let request = || Request::builder().method(&method).uri(&url).body(String::new()).unwrap();
        let (response, report) = quickly(http.execute(request().try_into().unwrap())).await;
        assert_eq!(
            (response.unwrap().status().as_u16(), retries.swap(0, Relaxed)),
            (status, expected)
        );
        assert_eq!(report.events()[0].function, "github");
        let (response, _) = quickly(service.clone().oneshot(request())).await;
        assert_eq!(
            (response.unwrap().status().as_u16(), retries.swap(0, Relaxed)),
            (status, expected)
        );
    }
}

#[tokio::test]
async fn a_middleware_client_with_one_dead_host_and_one_healthy() {
    for is_dead_first in [true, false] {
        let (dead, healthy) = (Server::start().await, Server::start().await);
        let (down, up) =
            (dead.script("/", [Step::status(503)]), healthy.script("/", [Step::ok("")]));
        let breaker = Breaker::new(3, Duration::MAX);
        let middleware = RetryMiddleware::new(policy!(max = 0)).breaker(breaker.clone());
        let http = ClientBuilder::new(client()).with(middleware).build();
        for turn in usize::from(!is_dead_first)..12 {
            match http.get([&down, &up][turn % 2]).send().await {
                Ok(_) => {}
                Err(error) if turn % 2 == 0 => {
                    assert_eq!(Interrupted::find(&error).unwrap().limit(), Limit::Breaker);
                }
                Err(error) => panic!("{error}"),
            }
        }
        assert_eq!((dead.hits("/"), healthy.hits("/")), (3, 6));
        assert_eq!(breaker.state() == BreakerState::Open, is_dead_first);
    }
}

#[tokio::test(start_paused = true)]
async fn towers_own_errors_are_retried() {
    let hang = async |_: Request<String>| {
        std::future::pending::<Result<http::Response<()>, BoxError>>().await
    };
    let retries = || ServiceBuilder::new().layer(RetryLayer::new(policy!(max = 1)));
    let slow = retries().timeout(Duration::from_secs(1)).service_fn(hang);
    let full = retries().load_shed().concurrency_limit(0).service_fn(hang);
    assert_eq!(quickly(slow.oneshot(Request::default())).await.1.attempts(), 2);
    assert_eq!(quickly(full.oneshot(Request::default())).await.1.attempts(), 2);
}

#[tokio::test]
async fn both_hedge_a_slow_read_and_never_a_write() {
    let server = Server::start().await;
    let http = ClientBuilder::new(client()).with(RetryMiddleware::new(policy!()).hedge()).build();
    let inner = client();
    let forward = move |request: Request<String>| {
        let sent = inner.execute(request.try_into().unwrap());
        async { sent.await.map(http::Response::from) }
    };
    let service =
        ServiceBuilder::new().layer(RetryLayer::new(policy!()).hedge()).service_fn(forward);
    for is_tower in [false, true] {
        let send = async |method, url: &str| {
            let request = Request::builder().method(method).uri(url).body(String::new()).unwrap();
            if is_tower {
                service.clone().oneshot(request).await.unwrap().status()
            } else {
                http.execute(request.try_into().unwrap()).await.unwrap().status()
            }
        };
        let quick = server.script("/", [Step::ok("")]);
        for _ in 0..32 {
            send(Method::GET, &quick).await;
        }
        let (_, read) =
            quickly(send(Method::GET, &server.script("/", [Step::hang(), Step::ok("")]))).await;
        let slow = server.script("/", [Step::ok("").after(Duration::from_millis(200))]);
        let (_, written) = quickly(send(Method::PUT, &slow)).await;
        assert!(read.backups().contains(&true) && written.backups().is_empty());
    }
}
