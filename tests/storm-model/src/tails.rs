//! Servers whose answers have a tail, for hedging.

use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::{RngExt, SeedableRng};
use std::io;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

const WORKERS: u8 = 16;

#[derive(Clone, Copy)]
pub struct Scenario {
    pub name: &'static str,
    /// An answer's time in ms, from a log-normal factor, the request's luck and the call's number.
    time: fn(f64, &mut Rng, u32) -> f64,
    /// How busy its workers are, if it has only so many.
    busy: Option<f64>,
}

const fn roomy(name: &'static str, time: fn(f64, &mut Rng, u32) -> f64) -> Scenario {
    Scenario { name, time, busy: None }
}

fn with_stalls(factor: f64, rng: &mut Rng, _: u32) -> f64 {
    10.0 * factor + if rng.random_bool(0.02) { rng.random_range(100.0..300.0) } else { 0.0 }
}

pub const SCENARIOS: [Scenario; 7] = [
    roomy("5 ms answers, 5% ten times slower", |factor, rng, _| {
        factor.powi(2) * if rng.random_bool(0.05) { 50.0 } else { 5.0 }
    }),
    roomy("20 ms answers, 4% stall for 2 s", |factor, rng, _| {
        20.0 * factor + if rng.random_bool(0.04) { 2000.0 } else { 0.0 }
    }),
    roomy("20 ms answers, no tail", |factor, _, _| 20.0 * factor),
    roomy("10% of calls are twenty times as big", |factor, _, call| {
        factor * if call % 10 == 0 { 400.0 } else { 20.0 }
    }),
    roomy("Every answer becomes five times slower", |factor, _, call| {
        factor * if call > 10_000 { 100.0 } else { 20.0 }
    }),
    Scenario {
        name: "10 ms answers, 2% stall for 100 to 300 ms, 70% busy",
        time: with_stalls,
        busy: Some(0.7),
    },
    Scenario { name: "The same, 95% busy", time: with_stalls, busy: Some(0.95) },
];

impl Scenario {
    fn draw(self, rng: &mut Rng, call: u32) -> f64 {
        let radius = (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt();
        let normal = radius * (std::f64::consts::TAU * rng.random::<f64>()).cos();
        (self.time)((0.2 * normal).exp(), rng, call).round()
    }
}

/// It does the work of callers that have gone.
pub struct Server {
    scenario: Scenario,
    calls: u32,
    seed: u64,
    workers: Semaphore,
    rng: Mutex<Rng>,
    requests: AtomicU32,
    p95: Mutex<Duration>,
}

impl Server {
    pub fn new(scenario: Scenario, calls: u32, seed: u64) -> Arc<Self> {
        let workers =
            Semaphore::new(scenario.busy.map_or(Semaphore::MAX_PERMITS, |_| WORKERS.into()));
        let rng = Rng::seed_from_u64(!seed).into();
        Arc::new(Self {
            scenario,
            calls,
            seed,
            workers,
            rng,
            requests: 0.into(),
            p95: Mutex::default(),
        })
    }

    pub fn answer(self: &Arc<Self>, call: u32) -> impl Future<Output = io::Result<()>> + use<> {
        self.requests.fetch_add(1, Relaxed);
        let (server, millis) =
            (Arc::clone(self), self.scenario.draw(&mut self.rng.lock().unwrap(), call));
        let work = tokio::spawn(async move {
            let _worker = server.workers.acquire().await;
            sleep(Duration::from_secs_f64(millis / 1000.0)).await;
        });
        async { Ok(work.await?) }
    }

    /// Of the calls that it has run.
    pub fn p95(&self) -> Duration {
        *self.p95.lock().unwrap()
    }

    /// Makes the calls. Gives the 99th and the 99.9th percentile in ms, and the extra requests in percent.
    pub async fn run<F>(self: Arc<Self>, mut call: impl FnMut(Arc<Self>, u32) -> F) -> [f64; 3]
    where
        F: Future<Output = io::Result<()>> + Send + 'static,
    {
        let (scenario, count, mut rng) =
            (self.scenario, f64::from(self.calls), Rng::seed_from_u64(self.seed));
        let mean = (0..self.calls).map(|call| scenario.draw(&mut rng, call)).sum::<f64>() / count;
        let gap = scenario.busy.map_or(5.0, |busy| mean / busy / f64::from(WORKERS));
        let (mut calls, mut next) = (JoinSet::new(), Instant::now());
        for number in 0..self.calls {
            next += Duration::from_secs_f64(-(1.0 - rng.random::<f64>()).ln() * gap / 1000.0);
            if next > Instant::now() {
                sleep_until(next).await;
            }
            let (started, call) = (Instant::now(), call(Arc::clone(&self), number));
            calls.spawn(async move { call.await.map(|()| started.elapsed()).unwrap() });
        }
        let mut times = calls.join_all().await;
        times.sort();
        *self.p95.lock().unwrap() = times[times.len() * 95 / 100];
        let at =
            |thousandths: usize| times[times.len() * thousandths / 1000].as_secs_f64() * 1000.0;
        [at(990), at(999), (f64::from(self.requests.load(Relaxed)) / count - 1.0) * 100.0]
    }
}
