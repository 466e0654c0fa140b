//! What the middleware, the layer and observation add to a request that is answered from memory.

use crate::contenders::{DEADLINE, TIMEOUT, TowerPolicy, Visitor};
use crate::measure::{Loops, runtime};
use crate::work::{Work, work};
use bytes::Bytes;
use http::{Extensions, Method, Request, Response};
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware, Middleware, Next, RequestBuilder};
use reqwest_retry::{RetryTransientMiddleware, policies::ExponentialBackoff};
use retry_runtime::{Policy, RetryLayer, RetryMiddleware, policy, retry};
use std::io;
use tokio::time::timeout;
use tower::{Service, ServiceBuilder, ServiceExt};

const POLICY: Policy = policy!(timeout = "10s", deadline = "600s");
const URL: &str = "https://api.example.com/v1/customers/17/invoices?limit=100";
const KEY: &str = "order-2027-000017";
static BODY: [u8; 1 << 20] = [b'x'; 1 << 20];

/// A request's method, and the length of its body.
type Shape = (&'static Method, usize);

pub const SHAPES: [(&str, Shape); 3] = [
    ("A GET", (&Method::GET, 0)),
    ("A keyed POST of 100 bytes", (&Method::POST, 100)),
    ("A keyed POST of 1 MiB", (&Method::POST, BODY.len())),
];

fn request((method, length): Shape) -> Request<Bytes> {
    let request = Request::builder().method(method).uri(URL).header("accept", "application/json");
    let request = request.header("idempotency-key", KEY).body(Bytes::from_static(&BODY[..length]));
    request.expect("a valid request")
}

fn builder(http: &ClientWithMiddleware, (method, length): Shape) -> RequestBuilder {
    let request = http.request(method.clone(), URL).header("accept", "application/json");
    request.header("idempotency-key", KEY).body(&BODY[..length])
}

async fn answer(_: Request<Bytes>) -> io::Result<Response<Bytes>> {
    work(Work::PendingOnce).await.map(|_| Response::default())
}

/// Stands in for the network. It gives a peer its timeout, so that this costs it no further box.
struct Answer {
    has_timeout: bool,
}

#[async_trait::async_trait]
impl Middleware for Answer {
    async fn handle(
        &self,
        _: reqwest::Request,
        _: &mut Extensions,
        _: Next<'_>,
    ) -> reqwest_middleware::Result<reqwest::Response> {
        let work = work(Work::PendingOnce);
        let is_ok = if self.has_timeout {
            timeout(TIMEOUT, work).await.is_ok()
        } else {
            work.await.is_ok()
        };
        assert!(is_ok);
        // As from a real connection, which has told its addresses there.
        Ok(Response::builder().extension(0_u64).body("").expect("a valid response").into())
    }
}

async fn send(request: RequestBuilder) -> io::Result<u64> {
    request.send().await.map(|_| 0).map_err(io::Error::other)
}

#[retry(policy = POLICY, idempotent)]
async fn unobserved(http: &ClientWithMiddleware, shape: Shape) -> io::Result<u64> {
    send(builder(http, shape)).await
}

#[retry(policy = POLICY, idempotent)]
async fn observed(http: &ClientWithMiddleware, shape: Shape) -> io::Result<u64> {
    builder(http, shape).send().await.map(|_| 0).map_err(io::Error::other)
}

/// The least that a layer must do: keep a copy of the request, and set one timer.
struct Floor;

#[async_trait::async_trait]
impl Middleware for Floor {
    async fn handle(
        &self,
        request: reqwest::Request,
        extensions: &mut Extensions,
        next: Next<'_>,
    ) -> reqwest_middleware::Result<reqwest::Response> {
        let copy = request.try_clone().expect("its body is in memory");
        timeout(TIMEOUT, next.run(copy, extensions)).await.expect("it is answered at once")
    }
}

async fn floor(request: Request<Bytes>) -> io::Result<Response<Bytes>> {
    timeout(TIMEOUT, answer(request.clone())).await?
}

fn visit_service<S>(loops: &mut Loops, name: &'static str, shape: Shape, service: S)
where
    S: Service<Request<Bytes>, Error: Into<tower::BoxError>, Future: Send> + Clone + Send + Sync,
    S: 'static,
{
    let service = &*Box::leak(Box::new(service));
    loops.visit(name, move |_| async move {
        service.clone().oneshot(request(shape)).await.map(|_| 0).map_err(io::Error::other)
    });
}

pub fn loops(shape: Shape) -> anyhow::Result<Loops> {
    let http = reqwest::Client::builder().no_proxy().build()?;
    let client = |builder: ClientBuilder, has_timeout| {
        &*Box::leak(Box::new(builder.with(Answer { has_timeout }).build()))
    };
    let plain = || ClientBuilder::new(http.clone());
    let backoff = ExponentialBackoff::builder().build_with_max_retries(4);
    let (bare, least) = (client(plain(), false), client(plain().with(Floor), false));
    let ours = client(plain().with(RetryMiddleware::new(POLICY)), false);
    let peer = client(plain().with(RetryTransientMiddleware::new_with_policy(backoff)), true);

    let mut loops = Loops::default();
    loops.visit("client", move |_| send(builder(bare, shape)));
    loops.visit("floor", move |_| send(builder(least, shape)));
    loops.visit("`RetryMiddleware`", move |_| send(builder(ours, shape)));
    loops.visit("reqwest-retry", move |_| async move {
        timeout(DEADLINE, send(builder(peer, shape))).await?
    });

    let layers = ServiceBuilder::new;
    let ours = RetryLayer::new(POLICY).copy_with(|request: &Request<Bytes>| Some(request.clone()));
    let tower = layers().timeout(DEADLINE).retry(TowerPolicy(4)).timeout(TIMEOUT);
    visit_service(&mut loops, "service", shape, layers().service_fn(answer));
    visit_service(&mut loops, "floor", shape, layers().service_fn(floor));
    visit_service(&mut loops, "`RetryLayer`", shape, layers().layer(ours).service_fn(answer));
    visit_service(&mut loops, "tower", shape, tower.service_fn(answer));

    loops.visit("unobserved", move |_| unobserved(bare, shape));
    loops.visit("Observation", move |_| observed(bare, shape));
    Ok(loops)
}

pub fn run() -> anyhow::Result<()> {
    let runtime = runtime();
    println!(
        "| Added, in ns (allocations) | floor | `RetryMiddleware` | reqwest-retry | Share | floor | `RetryLayer` | tower | Share | Observation |\n|---|---|---|---|---|---|---|---|---|---|"
    );
    for (label, shape) in SHAPES {
        let loops = loops(shape)?;
        let (times, allocations) =
            (loops.time(&runtime, Work::PendingOnce, 2000), loops.allocations(&runtime));
        let added = |bare: usize, step: usize| times[bare + step] - times[bare];
        let cell = |bare: usize, step: usize| {
            let allocated = allocations[bare + step] - allocations[bare];
            format!("{:.0} ({allocated:.0})", added(bare, step))
        };
        let [middleware, layer] = [0, 4].map(|bare| {
            let cells = [1, 2, 3].map(|step| cell(bare, step)).join(" | ");
            format!("{cells} | {:.2}", added(bare, 2) / added(bare, 3))
        });
        println!("| {label} | {middleware} | {layer} | {} |", cell(8, 1));
    }
    Ok(())
}
