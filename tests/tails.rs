//! What `hedge` does to the slowest answers and to the load, on a paused clock.

use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::{RngExt, SeedableRng};
use retry_runtime::retrying;
use std::io;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

const CALLS: u32 = 20_000;
const WORKERS: usize = 16;

#[derive(Clone, Copy)]
struct Scenario {
    /// An answer's time in ms, from a log-normal factor, the request's luck and the call's number.
    time: fn(f64, &mut Rng, u32) -> f64,
    /// How busy its workers are, if it has only so many.
    busy: Option<f64>,
}

/// It does the work of callers that have gone.
struct Server {
    scenario: Scenario,
    workers: Semaphore,
    rng: Mutex<Rng>,
    requests: AtomicU32,
}

impl Scenario {
    fn draw(self, rng: &mut Rng, call: u32) -> f64 {
        let normal = (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt()
            * (std::f64::consts::TAU * rng.random::<f64>()).cos();
        (self.time)((0.2 * normal).exp(), rng, call).round()
    }
}

async fn answer(server: &Arc<Server>, call: u32) -> io::Result<()> {
    server.requests.fetch_add(1, Relaxed);
    let (server, millis) =
        (Arc::clone(server), server.scenario.draw(&mut server.rng.lock().unwrap(), call));
    let work = tokio::spawn(async move {
        let _worker = server.workers.acquire().await;
        sleep(Duration::from_secs_f64(millis / 1000.0)).await;
    });
    Ok(work.await?)
}

/// The 99th and the 99.9th percentile in ms, and the extra requests in percent.
async fn run<F>(scenario: Scenario, call: fn(Arc<Server>, u32) -> F) -> [f64; 3]
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut rng = Rng::seed_from_u64(seed);
    let mean = (0..CALLS).map(|call| scenario.draw(&mut rng, call)).sum::<f64>() / f64::from(CALLS);
    let gap =
        scenario.busy.map_or(5.0, |busy| mean / busy / f64::from(u32::try_from(WORKERS).unwrap()));
    let workers = Semaphore::new(scenario.busy.map_or(Semaphore::MAX_PERMITS, |_| WORKERS));
    let server = Arc::new(Server {
        scenario,
        workers,
        rng: Rng::seed_from_u64(!seed).into(),
        requests: 0.into(),
    });
    let (mut calls, mut next) = (JoinSet::new(), Instant::now());
    for number in 0..CALLS {
        next += Duration::from_secs_f64(-(1.0 - rng.random::<f64>()).ln() * gap / 1000.0);
        if next > Instant::now() {
            sleep_until(next).await;
        }
        let (started, call) = (Instant::now(), call(Arc::clone(&server), number));
        calls.spawn(async move { call.await.map(|()| started.elapsed()).unwrap() });
    }
    let mut times = calls.join_all().await;
    times.sort();
    let at = |thousandths: usize| times[times.len() * thousandths / 1000].as_secs_f64() * 1000.0;
    [at(990), at(999), f64::from(server.requests.load(Relaxed) - CALLS) * 100.0 / f64::from(CALLS)]
}

/// The most that each percentile may be of the one without hedging, and the most extra requests.
macro_rules! scenarios {
    ($($name:ident: $time:expr, $busy:expr => $most:expr;)*) => {$(
        #[tokio::test(start_paused = true)]
        async fn $name() {
            let scenario = Scenario { time: $time, busy: $busy };
            let none = run(scenario, |server, call| async move { answer(&server, call).await }).await;
            let hedged = run(scenario, |server, call| async move {
                retrying!(hedge, idempotent, async || answer(&server, call).await).await
            });
            let (hedged, most): (_, [f64; 3]) = (hedged.await, $most);
            println!("{}: {none:.1?} becomes {hedged:.1?}", stringify!($name));
            assert!(hedged[0] <= none[0] * most[0] && hedged[1] <= none[1] * most[1] && hedged[2] <= most[2]);
        }
    )*};
}

fn with_stalls(factor: f64, rng: &mut Rng, _: u32) -> f64 {
    10.0 * factor + if rng.random_bool(0.02) { rng.random_range(100.0..300.0) } else { 0.0 }
}

const THIRD: f64 = 1.0 / 3.0;

scenarios! {
    some_are_ten_times_slower: |factor, rng, _| factor.powi(2) * if rng.random_bool(0.05) { 50.0 } else { 5.0 }, None => [THIRD, THIRD, 10.0];
    some_stall: |factor, rng, _| 20.0 * factor + if rng.random_bool(0.04) { 2000.0 } else { 0.0 }, None => [0.1, 0.1, 6.0];
    no_tail: |factor, _, _| 20.0 * factor, None => [1.1, 1.1, 1.0];
    some_calls_are_big: |factor, _, call| factor * if call % 10 == 0 { 400.0 } else { 20.0 }, None => [1.1, 1.1, 2.0];
    all_become_slower: |factor, _, call| factor * if call > CALLS / 2 { 100.0 } else { 20.0 }, None => [1.1, 1.1, 2.0];
    busy: with_stalls, Some(0.7) => [THIRD, 1.0, 6.0];
    very_busy: with_stalls, Some(0.95) => [1.5, 2.0, 5.0];
}
