//! Calls of every form that fail, hang and are dropped at random. `SOAK=10` runs ten times as many.

use crate::bytes_in_use;
use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::{RngExt, SeedableRng};
use retry_runtime::{Breaker, Budget, Policy, Retrier, policy, retry, retrying};
use std::io;
use std::time::Duration;
use tokio::task::{JoinSet, spawn_blocking, yield_now};
use tokio::time::timeout;

/// Each has 5,000 calls, of which a third are dropped.
const ROUNDS: u64 = 20;
const INNER: Policy = policy!(base = "1ms", timeout = "4ms", deadline = "15ms");
const OUTER: Policy = policy!(base = "1ms", timeout = "10ms", deadline = "30ms");
static BUDGET: Budget = Budget::new();
static BREAKER: Breaker = Breaker::new(12, Duration::from_millis(1));

fn answer(rng: &mut Rng, text: &dyn ToString) -> io::Result<()> {
    let reset = || io::Error::new(io::ErrorKind::ConnectionReset, text.to_string());
    rng.random_ratio(1, 3).then_some(()).ok_or_else(reset)
}

async fn work(rng: &mut Rng, text: impl ToString) -> io::Result<()> {
    yield_now().await;
    if rng.random_ratio(1, 10) { std::future::pending().await } else { answer(rng, &text) }
}

#[retry(policy = INNER, budget = BUDGET, breaker = BREAKER, key = id)]
async fn inner(id: u64, rng: &mut Rng) -> io::Result<()> {
    work(rng, idempotency_key).await
}

#[retry(policy = OUTER, idempotent)]
async fn function(id: u64, rng: &mut Rng) -> io::Result<()> {
    inner(id, rng).await
}

async fn block(id: u64, rng: &mut Rng) -> io::Result<()> {
    let soon = tokio::time::sleep(Duration::from_millis(rng.random_range(0..20)));
    retrying!(
        policy = OUTER,
        stop_on = soon,
        on_retry = async |_, _| yield_now().await,
        idempotent,
        async || inner(id, rng).await
    )
    .await
}

#[retry(base = "100us", deadline = "2ms", budget = BUDGET, breaker = BREAKER, key = id)]
fn blocking(id: u64, rng: &mut Rng) -> io::Result<()> {
    answer(rng, idempotency_key)
}

async fn stepped(id: u64, rng: &mut Rng) -> io::Result<()> {
    let mut retrier = Retrier::new("soak", OUTER).budget(BUDGET.clone());
    while let Err(error) = retrier.attempt(inner(id, rng)).await {
        retrier.failed(&error).await.map_err(|_| error)?;
    }
    retrier.reset();
    Ok(())
}

#[cfg(feature = "clients")]
mod layers {
    use super::{BREAKER, BUDGET, Breaker, Duration, INNER, Rng, RngExt, SeedableRng, io, work};
    use reqwest_middleware::{ClientBuilder, Middleware, Next, Result};
    use retry_runtime::{RetryLayer, RetryMiddleware};
    use std::sync::{LazyLock, Mutex};
    use tower::{Layer, ServiceExt};

    /// Most calls have their own, or the shared one would refuse nearly all of them.
    fn breaker(id: u64) -> Breaker {
        if id == 0 { BREAKER.clone() } else { Breaker::new(3, Duration::ZERO) }
    }

    struct Network(Mutex<Rng>);

    impl Network {
        async fn answer(&self) -> io::Result<http::Response<String>> {
            let mut rng = Rng::from_rng(&mut self.0.lock().unwrap());
            work(&mut rng, "lost").await?;
            let status = [200, 429, 503][rng.random_range(0..3)];
            Ok(http::Response::builder().status(status).body(String::new()).unwrap())
        }
    }

    #[async_trait::async_trait]
    impl Middleware for Network {
        async fn handle(
            &self,
            _: reqwest::Request,
            _: &mut http::Extensions,
            _: Next<'_>,
        ) -> Result<reqwest::Response> {
            self.answer().await.map(Into::into).map_err(reqwest_middleware::Error::middleware)
        }
    }

    pub async fn middleware(id: u64, rng: &mut Rng) -> bool {
        static CLIENT: LazyLock<reqwest::Client> = LazyLock::new(flaky::client);
        let retries = RetryMiddleware::new(INNER).budget(BUDGET.clone()).breaker(breaker(id));
        let network = Network(Rng::from_rng(rng).into());
        let http = ClientBuilder::new(CLIENT.clone()).with(retries).with(network).build();
        let sent = http.post("http://127.0.0.1/").header("Idempotency-Key", id).send().await;
        sent.is_ok_and(|response| response.status().is_success())
    }

    pub async fn layer(id: u64, rng: &mut Rng) -> bool {
        let network = std::sync::Arc::new(Network(Rng::from_rng(rng).into()));
        let service = tower::service_fn(move |_| {
            let network = network.clone();
            async move { network.answer().await }
        });
        let request =
            http::Request::post("/").header("Idempotency-Key", id).body(String::new()).unwrap();
        let retries = RetryLayer::new(INNER).budget(BUDGET.clone()).breaker(breaker(id));
        retries.layer(service).oneshot(request).await.is_ok_and(|response| response.status() == 200)
    }
}

const FORMS: [&str; 6] = ["function", "block", "blocking", "stepped", "middleware", "layer"];

async fn call(form: &str, id: u64, rng: &mut Rng) -> bool {
    match form {
        "block" => block(id, rng).await.is_ok(),
        "stepped" => stepped(id, rng).await.is_ok(),
        #[cfg(feature = "clients")]
        "middleware" => layers::middleware(id, rng).await,
        #[cfg(feature = "clients")]
        "layer" => layers::layer(id, rng).await,
        _ => function(id, rng).await.is_ok(),
    }
}

/// Gives how many calls succeeded.
async fn round(form: &'static str, number: u64) -> usize {
    let seeded = move |worker| Rng::seed_from_u64(number * 1000 + worker);
    if form == "blocking" {
        let worker = move |worker| {
            let mut rng = seeded(worker);
            (0..100).filter(|&id| blocking(id, &mut rng).is_ok()).count()
        };
        let workers = move || {
            std::thread::scope(|scope| {
                let threads: Vec<_> = (0..50).map(|id| scope.spawn(move || worker(id))).collect();
                threads.into_iter().map(|thread| thread.join().unwrap()).sum()
            })
        };
        return spawn_blocking(workers).await.unwrap();
    }
    let worker = |worker| async move {
        let (mut rng, mut successes) = (seeded(worker), 0);
        for id in 0..10 {
            let micros =
                if rng.random_ratio(1, 3) { rng.random_range(0..10_000) } else { u64::MAX };
            let called = timeout(Duration::from_micros(micros), call(form, id, &mut rng));
            successes += usize::from(called.await == Ok(true));
        }
        successes
    };
    (0..500).map(worker).collect::<JoinSet<_>>().join_all().await.into_iter().sum()
}

pub async fn every_form() {
    let rounds = ROUNDS * std::env::var("SOAK").map_or(1, |times| times.parse().unwrap());
    let built = if cfg!(feature = "clients") { &FORMS[..] } else { &FORMS[..4] };
    for form in built {
        let (mut successes, warm) = (round(form, 0).await, bytes_in_use());
        for number in 1..rounds {
            let ended = timeout(Duration::from_secs(50), round(form, number)).await;
            successes += ended.expect("a call hangs");
            let in_use = bytes_in_use();
            assert!(in_use < warm + 64 * 1024, "{form}, round {number}: {warm} grew to {in_use}");
        }
        assert!(successes > 0, "{form}");
        println!("{form}: {successes} successes, {warm} bytes became {}", bytes_in_use());
    }
}
