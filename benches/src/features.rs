//! What each of our own features costs.

use crate::contenders::Visitor;
use crate::measure::{Loops, median, runtime};
use crate::work::{Work, work};
use http::{Request, Response};
use retry_runtime::{Breaker, Budget, IdempotencyKey, Policy, ServerLayer, policy, retry, within};
use std::hint::black_box;
use std::io;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use tower::{Layer, Service, service_fn};

static BREAKER: Breaker = Breaker::new(5, Duration::from_secs(30));
static BUDGET: Budget = Budget::new();
static POLICY: LazyLock<Policy> = LazyLock::new(|| policy!(timeout = "10s"));

#[retry(idempotent)]
async fn plain(kind: Work) -> io::Result<u64> {
    work(kind).await
}

#[retry(policy = POLICY, idempotent)]
async fn with_policy(kind: Work) -> io::Result<u64> {
    work(kind).await
}

#[retry(budget = BUDGET, breaker = BREAKER, idempotent)]
async fn guarded(kind: Work) -> io::Result<u64> {
    work(kind).await
}

#[retry(key = key)]
async fn keyed(kind: Work, key: &(impl std::fmt::Display + ?Sized)) -> io::Result<u64> {
    black_box(idempotency_key);
    work(kind).await
}

#[retry(idempotent)]
async fn two_layers(kind: Work) -> io::Result<u64> {
    plain(kind).await
}

#[retry(idempotent)]
async fn three_layers(kind: Work) -> io::Result<u64> {
    two_layers(kind).await
}

#[retry(hedge, idempotent)]
async fn hedged(kind: Work) -> io::Result<u64> {
    work(kind).await
}

async fn handler(request: Request<Work>) -> io::Result<Response<u64>> {
    plain(request.into_body()).await.map(Response::new)
}

async fn serve(
    mut service: impl Service<Request<Work>, Response = Response<u64>, Error = io::Error>,
    kind: Work,
) -> io::Result<u64> {
    let request = Request::builder().header("grpc-timeout", "5S").body(kind);
    service.call(request.map_err(io::Error::other)?).await.map(Response::into_body)
}

#[retry(max = 0, idempotent)]
async fn gives_up(kind: Work) -> io::Result<u64> {
    work(kind).await
}

/// Fails for good, and so keeps `BUDGET` listening for answers.
#[retry(max = 1000, base = "1ms", cap = "1ms", deadline = "1h", budget = BUDGET, idempotent)]
async fn drains_budget() -> io::Result<u64> {
    work(Work::Fails).await
}

#[retry(max = 1, base = "1ms", idempotent)]
async fn fails_once() -> io::Result<u64> {
    let is_first = retry_runtime::attempt().is_some_and(|attempt| attempt.number == 1);
    work(if is_first { Work::Fails } else { Work::Ready }).await
}

pub fn run() {
    static LONG_KEY: LazyLock<String> = LazyLock::new(|| "订单".repeat(200));
    let mut loops = Loops::default();
    loops.visit("Defaults", plain);
    loops.visit("`policy = expr`", with_policy);
    loops.visit("A shared budget and a breaker", guarded);
    loops.visit("A key of text", |kind| keyed(kind, "order-2027-000017"));
    loops.visit("A key of 1,200 bytes, sent as its digest", |kind| keyed(kind, LONG_KEY.as_str()));
    loops.visit("A `digest` key", |kind| async move {
        let key = IdempotencyKey::digest(&[&"ada", &1999]);
        keyed(kind, &key).await
    });
    loops.visit(
        "A `random` key",
        |kind| async move { keyed(kind, &IdempotencyKey::random()).await },
    );
    loops.visit("Three nested layers", three_layers);
    loops
        .visit("Inside `report`", |kind| async move { retry_runtime::report(plain(kind)).await.0 });
    loops.visit("Inside `within`", |kind| within(Duration::from_secs(5), plain(kind)));
    loops.visit("With `hedge`", hedged);
    loops.visit("In a server's handler", |kind| serve(service_fn(handler), kind));
    loops.visit("The same under `ServerLayer`", |kind| {
        serve(ServerLayer::new().layer(service_fn(handler)), kind)
    });
    let runtime = runtime();
    println!("| A call | Succeeds at once, ns | Pending once, ns |\n|---|---|---|");
    let [ready, pending] =
        [Work::Ready, Work::PendingOnce].map(|kind| loops.time(&runtime, kind, 10_000));
    for (index, (name, _)) in loops.0.iter().enumerate() {
        println!("| {name} | {:.0} | {:.0} |", ready[index], pending[index]);
    }

    let [ready, pending] = [Work::Ready, Work::PendingOnce].map(on_smol);
    println!("| Defaults, on smol | {ready:.0} | {pending:.0} |");

    println!("\n| Under load | ns for each call |\n|---|---|");
    for (label, failing) in [("healthy", 0), ("while 100 other calls keep failing", 100)] {
        let [one, two] = [1, 2].map(|threads| on_threads(threads, failing));
        println!("| One budget and breaker, {label}: 1 thread, 2 threads | {one:.0}, {two:.0} |");
    }
    let [few, many] = [20_000, 200_000].map(through_the_line);
    println!(
        "| Fails, waits in the budget's line, succeeds: of 20,000, of 200,000 | {few:.0}, {many:.0} |"
    );
    let mut failing = Loops::default();
    failing.visit("", gives_up);
    let quiet = failing.time(&runtime, Work::Fails, 10_000)[0];
    let _subscriber =
        tracing::subscriber::set_default(tracing_subscriber::fmt().with_writer(io::sink).finish());
    let logged = failing.time(&runtime, Work::Fails, 10_000)[0];
    println!(
        "| Fails: without a subscriber, with `tracing_subscriber::fmt` | {quiet:.0}, {logged:.0} |"
    );
}

fn on_smol(kind: Work) -> f64 {
    const CALLS: u32 = 10_000;
    let sample = |_| {
        let started = Instant::now();
        smol::block_on(async {
            for _ in 0..CALLS {
                plain(kind).await.expect("it succeeds");
            }
        });
        started.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS)
    };
    median((0..41).map(sample).collect())
}

fn on_threads(threads: usize, failing: usize) -> f64 {
    const CALLS: u32 = 500_000;
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(1).enable_time().build().expect("starting a runtime");
    for _ in 0..failing {
        runtime.spawn(drains_budget());
    }
    std::thread::sleep(Duration::from_millis(20));
    let calls = || async {
        for _ in 0..CALLS {
            guarded(Work::Ready).await.expect("it succeeds");
        }
    };
    let sample = |_| {
        let started = Instant::now();
        std::thread::scope(|scope| {
            for _ in 0..threads {
                scope.spawn(|| runtime.block_on(calls()));
            }
        });
        started.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS)
    };
    median((0..9).map(sample).collect())
}

/// The time from the first call out of the line to the last, since until then the line only waits.
fn through_the_line(calls: u32) -> f64 {
    runtime().block_on(async {
        let mut tasks: tokio::task::JoinSet<_> = (0..calls).map(|_| fails_once()).collect();
        let mut first = None;
        while let Some(result) = tasks.join_next().await {
            assert!(result.is_ok_and(|result| result.is_ok()));
            first.get_or_insert_with(Instant::now);
        }
        first.map_or(0.0, |first| first.elapsed().as_secs_f64() * 1e9 / f64::from(calls))
    })
}
