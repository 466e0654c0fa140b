//! The middleware and the tower layer, through one table.

use crate::{judged, quickly};
use flaky::{Server, Step, client};
use http::Method;
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware};
use retry_runtime::{
    Breaker, Budget, Interrupted, Limit, Policy, RetryLayer, RetryMiddleware, Stop, policy,
    retrying,
};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;
use tower::{BoxError, ServiceBuilder, ServiceExt};

const TWICE: Policy = policy!(max = 2);

fn with_middleware(middleware: RetryMiddleware) -> ClientWithMiddleware {
    ClientBuilder::new(client()).with(middleware).build()
}

/// Sends `request` through one of the two, and gives its status.
async fn send(is_tower: bool, request: http::Request<String>) -> Result<u16, BoxError> {
    if is_tower {
        let forward = async |request: http::Request<String>| {
            client().execute(request.try_into()?).await.map(http::Response::from)
        };
        let service = ServiceBuilder::new().layer(RetryLayer::new(TWICE)).service_fn(forward);
        Ok(service.oneshot(request).await?.status().as_u16())
    } else {
        Ok(with_middleware(RetryMiddleware::new(TWICE))
            .execute(request.try_into()?)
            .await?
            .status()
            .as_u16())
    }
}

fn request(method: &Method, url: &str, key: Option<&str>) -> http::Request<String> {
    let request = http::Request::builder().method(method).uri(url);
    key.iter()
        .fold(request, |request, key| request.header("Idempotency-Key", *key))
        .body("order-17".into())
        .unwrap()
}

#[tokio::test]
async fn they_are_safe_by_default_and_never_multiply() {
    let limited = || Step::status(429).header("Retry-After", "7");
    let cases = [
        (Method::GET, None, Step::status(503), 3),
        (Method::GET, None, Step::reset(), 3),
        (Method::GET, None, Step::status(404), 1),
        (Method::POST, None, Step::status(503), 1),
        (Method::PATCH, None, Step::reset(), 1),
        (Method::POST, None, limited(), 3),
        (Method::POST, Some("k"), Step::status(503), 3),
    ];
    for is_tower in [false, true] {
        for (method, key, step, requests) in cases.clone() {
            let server = Server::start().await;
            let url = server.script("/", [step]);
            let (result, report) = quickly(send(is_tower, request(&method, &url, key))).await;
            assert_eq!(server.hits("/"), requests, "{method} {key:?}");
            assert_eq!(report.retry_after().is_some(), result.is_ok_and(|status| status == 429));
            let nested = retrying!(max = 2, idempotent, async || -> Result<(), BoxError> {
                Err(send(is_tower, request(&method, &url, key)).await?.to_string().into())
            });
            assert_ne!(quickly(nested).await.1.stop(), Some(Stop::Unclassified));
            assert_eq!(server.hits("/"), 2 * requests, "nested {method} {key:?}");
        }
    }
}

#[tokio::test]
async fn an_enclosing_claim_holds_for_the_enclosing_call_alone() {
    for is_tower in [false, true] {
        let server = Server::start().await;
        let url = server.script("/", [Step::reset()]);
        let post = async || send(is_tower, request(&Method::POST, &url, None)).await;
        let (_, report) =
            quickly(retrying!(max = 1, idempotent = "a search", async || post().await)).await;
        let stops: Vec<_> = report
            .events()
            .iter()
            .filter(|event| event.wait().is_none())
            .map(|event| event.next)
            .collect();
        assert_eq!(
            stops,
            [Stop::Unrepeatable, Stop::Unrepeatable, Stop::Attempts].map(retry_runtime::Next::Stop)
        );
    }
}

#[tokio::test]
async fn a_body_that_cannot_be_cloned_is_sent_once() {
    let server = Server::start().await;
    let http = with_middleware(RetryMiddleware::new(TWICE));
    let request = http
        .put(server.script("/", [Step::status(503)]))
        .body(reqwest::Body::wrap("a stream".to_owned()));
    let (result, report) = quickly(request.send()).await;
    assert_eq!(
        (result.unwrap().status().as_u16(), server.hits("/"), report.stop()),
        (503, 1, Some(Stop::Unrepeatable))
    );
}

#[tokio::test]
async fn the_errors_and_requests_of_a_middleware_client_are_seen() {
    let (server, http) = (Server::start().await, ClientBuilder::new(client()).build());
    let url = server.script("/", [Step::reset()]);
    assert_eq!(judged!(reqwest_middleware::Error, http.get(&url).send().await), (2, None));
    let post = || http.request(Method::POST, &url);
    assert_eq!(judged!(reqwest_middleware::Error, post().send().await), (1, None));
    for (method, attempts) in [(Method::GET, 2), (Method::POST, 1)] {
        let request = || http.request(method.clone(), &url).build().unwrap();
        let judged = judged!(
            reqwest_middleware::Error,
            http.execute_with_extensions(request(), &mut http::Extensions::new()).await
        );
        assert_eq!(judged, (attempts, None));
    }

    let guarded =
        with_middleware(RetryMiddleware::new(TWICE).breaker(Breaker::new(1, Duration::MAX)));
    guarded.get(&url).send().await.unwrap_err();
    let error = guarded.get(&url).send().await.unwrap_err();
    assert_eq!(Interrupted::find(&error).map(Interrupted::limit), Some(Limit::Breaker));
}

#[tokio::test(start_paused = true)]
async fn the_layer_waits_for_readiness_and_spares_a_dead_server() {
    static REQUESTS: AtomicU32 = AtomicU32::new(0);
    fn is_shareable<T: Clone + Send + Sync>(value: T) -> T {
        value
    }
    is_shareable(RetryMiddleware::new(TWICE));
    let dead = async |_: http::Request<String>| {
        REQUESTS.fetch_add(1, Relaxed);
        tokio::time::sleep(Duration::from_millis(1)).await;
        http::Response::builder().status(503).body(())
    };
    // A retry that waits for the limit is slow to fail, which must not pass for a sign of life.
    for seed in 0..40 {
        let layer = is_shareable(RetryLayer::new(Policy::DEFAULT).budget(Budget::new()));
        // This limit panics if it is called without being ready.
        let service =
            is_shareable(ServiceBuilder::new().layer(layer).concurrency_limit(2).service_fn(dead));
        let call = |call: u64| {
            retry_runtime::testing::seed_jitter(
                seed * 500 + call,
                service.clone().oneshot(http::Request::default()),
            )
        };
        (0..500).map(call).collect::<tokio::task::JoinSet<_>>().join_all().await;
        let requests = REQUESTS.swap(0, Relaxed);
        assert!((508..750).contains(&requests), "seed {seed}: {requests}");
    }
}

#[tokio::test]
async fn their_errors_are_judged_and_logged() {
    use retry_runtime::Classify;
    struct Offline;
    #[async_trait::async_trait]
    impl reqwest_middleware::Middleware for Offline {
        async fn handle(
            &self,
            _: reqwest::Request,
            _: &mut http::Extensions,
            _: reqwest_middleware::Next<'_>,
        ) -> reqwest_middleware::Result<reqwest::Response> {
            let error = std::io::Error::new(std::io::ErrorKind::NetworkDown, "offline");
            Err(reqwest_middleware::Error::middleware(error))
        }
    }
    let http = ClientBuilder::new(client()).with(RetryMiddleware::new(TWICE)).with(Offline).build();
    let server = Server::start().await;
    let url = server.script("/", [Step::reset()]);
    let executed = retrying!(max = 0, idempotent, async || -> reqwest_middleware::Result<_> {
        http.execute(client().get(&url).build()?).await
    });
    let (result, report) = quickly(executed).await;
    assert_eq!(result.unwrap_err().classify(), retry_runtime::Verdict::Transient);
    assert_eq!((report.attempts(), report.events()[0].error.as_deref()), (3 + 1, Some("offline")));
    let (_, report) = quickly(send(true, request(&Method::GET, &url, None))).await;
    assert!(report.events()[0].error.as_ref().unwrap().contains("error sending request"));
}

#[tokio::test]
async fn a_key_that_changes_around_them_is_not_sent() {
    let post = Method::POST;
    for is_tower in [false, true] {
        let server = Server::start().await;
        let url = server.script("/", [Step::ok("")]);
        let outer = retrying!(idempotent, async || -> Result<(), BoxError> {
            let key = retry_runtime::attempt().unwrap().number.to_string();
            send(is_tower, request(&post, &url, Some(&key))).await?;
            Err(std::io::Error::from(std::io::ErrorKind::TimedOut).into())
        });
        let (_, report) = quickly(outer).await;
        let [.., inner, outer] = report.events() else { panic!("{report:?}") };
        assert_eq!([inner.next, outer.next], [retry_runtime::Next::Stop(Stop::Unrepeatable); 2]);
        assert_eq!(server.hits("/"), 1);
    }
}

#[tokio::test]
async fn they_lose_no_call_where_each_url_fails_twice() {
    let server = Server::start().await;
    let quick = policy!(base = "50ms");
    let middleware = with_middleware(RetryMiddleware::new(quick));
    let http = client();
    let layer = ServiceBuilder::new().layer(RetryLayer::new(quick)).service_fn(
        move |request: http::Request<String>| {
            let sent = http.execute(request.try_into().unwrap());
            async { sent.await.map(http::Response::from) }
        },
    );
    let fetch = async |page: u32| {
        let url = server.script(&format!("/{page}"), [503, 503, 200].map(Step::status));
        if page < 100 {
            middleware.get(url).send().await.unwrap().status()
        } else {
            layer.clone().oneshot(request(&Method::GET, &url, None)).await.unwrap().status()
        }
    };
    let statuses = futures_util::future::join_all((0..200).map(fetch)).await;
    assert!(statuses.iter().all(http::StatusCode::is_success));
}

/// Its clones share one position, as those of an `Arc<Mutex<_>>` around a stream do.
#[derive(Clone)]
struct Shared {
    left: std::sync::Arc<std::sync::Mutex<Option<&'static [u8]>>>,
    tells_length: bool,
}

impl hyper::body::Body for Shared {
    type Data = &'static [u8];
    type Error = BoxError;

    fn poll_frame(
        self: std::pin::Pin<&mut Self>,
        _: &mut std::task::Context<'_>,
    ) -> std::task::Poll<Option<Result<hyper::body::Frame<Self::Data>, BoxError>>> {
        self.left.lock().unwrap().take().map(|data| Ok(hyper::body::Frame::data(data))).into()
    }

    fn size_hint(&self) -> hyper::body::SizeHint {
        let length = self.left.lock().unwrap().map_or(0, <[u8]>::len) as u64;
        if self.tells_length {
            hyper::body::SizeHint::with_exact(length)
        } else {
            hyper::body::SizeHint::new()
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_layer_never_sends_a_different_body() {
    for (tells_length, hangs) in [(false, false), (true, false), (false, true), (true, true)] {
        let (sender, received) = std::sync::mpsc::channel();
        let store = move |request: http::Request<Shared>| {
            sender.send(request.body().left.lock().unwrap().take()).unwrap();
            async move {
                if hangs {
                    std::future::pending::<()>().await;
                }
                http::Response::builder().status(503).body(())
            }
        };
        let layer = RetryLayer::new(policy!(timeout = "1s"));
        let body = Shared { left: std::sync::Arc::new(Some(&b"abc"[..]).into()), tells_length };
        let put = http::Request::put("/").body(body).unwrap();
        let (result, report) =
            quickly(ServiceBuilder::new().layer(layer).service_fn(store).oneshot(put)).await;
        assert_eq!(received.try_iter().collect::<Vec<_>>(), [Some(&b"abc"[..])]);
        assert_eq!((result.is_err(), report.may_have_applied()), (hangs, true));
    }
}

#[tokio::test]
async fn a_keyed_write_that_is_still_running_is_asked_again() {
    for is_tower in [false, true] {
        let server = Server::start().await;
        let url = server.script("/", [Step::reset(), Step::status(409), Step::ok("")]);
        assert_eq!(
            quickly(send(is_tower, request(&Method::POST, &url, Some("k")))).await.0.unwrap(),
            200
        );
    }
}

#[tokio::test]
async fn a_write_that_could_not_connect_is_retried() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for is_tower in [false, true] {
        let post = request(&Method::POST, &format!("http://{closed}/"), None);
        let (_, report) = quickly(send(is_tower, post)).await;
        assert_eq!((report.attempts(), report.may_have_applied()), (3, false));
    }
}
