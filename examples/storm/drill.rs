//! Sends traffic through the real attribute to the model server, and measures what happens.

use crate::server::Server;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use retry_runtime::{Budget, Policy, retry, testing};
use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use std::time::Duration;
use tokio::task::{JoinSet, LocalSet};
use tokio::time::{Instant, sleep_until};

/// How long new calls keep coming after the fault. Not to recover within it is "never".
pub const AFTERMATH: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, Copy)]
pub enum Traffic {
    /// Poisson arrivals, spread over clients that each have their own budgets.
    Service { rate: f64, clients: usize },
    /// Workers in one client, each taking the next job when it has finished one.
    Jobs { workers: u32, jobs: u32 },
}

#[derive(Debug, Clone, Copy)]
pub struct Drill {
    pub policy: Policy,
    pub has_budget: bool,
    /// How many retried functions call each other on the way to the server.
    pub layers: usize,
    pub traffic: Traffic,
    pub server: Server,
    /// The share of calls that go to a host which never answers. They don't count as calls.
    pub dead_hosts: f64,
    pub seed: u64,
}

#[derive(Default, Clone, Copy)]
pub struct Second {
    pub requests: u32,
    calls: u32,
    first_time_successes: u32,
}

#[derive(Default)]
pub struct Results {
    pub seconds: Vec<Second>,
    fault_requests: u32,
    fault_calls: u32,
    fault_successes: u32,
    /// When the last call returned.
    pub finished: Duration,
    /// From the end of the fault until 95% of new calls succeed at once in every second.
    pub recovery: Option<Duration>,
}

impl Results {
    /// Requests for each call, during the fault.
    pub fn load(&self) -> f64 {
        f64::from(self.fault_requests) / f64::from(self.fault_calls.max(1))
    }

    /// The percentage of calls that succeed: of a service those made in the fault, of jobs all.
    pub fn successes(&self) -> f64 {
        100.0 * f64::from(self.fault_successes) / f64::from(self.fault_calls.max(1))
    }

    fn second(&mut self, time: Duration) -> &mut Second {
        let index = usize::try_from(time.as_secs()).expect("a run is short");
        if self.seconds.len() <= index {
            self.seconds.resize(index + 1, Second::default());
        }
        &mut self.seconds[index]
    }

    fn find_recovery(&mut self, fault_ends: Duration) {
        let first = usize::try_from(fault_ends.as_secs()).expect("a run is short");
        let after = self.seconds.get(first..).unwrap_or_default();
        let is_bad = |second: &Second| second.first_time_successes * 100 < second.calls * 95;
        let recovery = after.iter().rposition(is_bad).map_or(0, |last| last as u64 + 1);
        self.recovery = Some(Duration::from_secs(recovery)).filter(|&time| time < AFTERMATH);
    }
}

struct World {
    drill: Drill,
    started: Instant,
    rng: RefCell<Xoshiro256PlusPlus>,
    busy_until: RefCell<Duration>,
    results: RefCell<Results>,
    /// One for each layer of each client.
    budgets: Vec<Budget>,
}

struct Call<'a> {
    world: &'a World,
    client: usize,
    is_to_dead_host: bool,
    requests: Cell<u32>,
}

impl Drill {
    pub fn run(self) -> Results {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_time().start_paused(true).build().expect("starting a runtime");
        let clients = if let Traffic::Service { clients, .. } = self.traffic { clients } else { 1 };
        LocalSet::new().block_on(&runtime, async {
            let world = Rc::new(World {
                drill: self,
                started: Instant::now(),
                rng: RefCell::new(SeedableRng::seed_from_u64(self.seed)),
                busy_until: RefCell::default(),
                results: RefCell::default(),
                budgets: (0..clients * self.layers).map(|_| Budget::new()).collect(),
            });
            match self.traffic {
                Traffic::Service { rate, clients } => serve(&world, rate, clients).await,
                Traffic::Jobs { workers, jobs } => work(&world, workers, jobs).await,
            }
            let mut results = world.results.take();
            results.find_recovery(self.server.fault_ends());
            results
        })
    }
}

async fn serve(world: &Rc<World>, rate: f64, clients: usize) {
    let mut calls = JoinSet::new();
    let mut arrival = Duration::ZERO;
    while arrival < world.drill.server.fault_ends() + AFTERMATH {
        sleep_until(world.started + arrival).await;
        let (luck, client): (f64, _) = {
            let mut rng = world.rng.borrow_mut();
            (rng.random(), rng.random_range(0..clients))
        };
        let world = Rc::clone(world);
        calls.spawn_local(async move { world.call(client).await });
        while calls.try_join_next().is_some() {}
        arrival += Duration::from_secs_f64(-(1.0 - luck).ln() / rate);
    }
    calls.join_all().await;
}

async fn work(world: &Rc<World>, workers: u32, jobs: u32) {
    let left = Rc::new(Cell::new(jobs));
    let mut running = JoinSet::new();
    for _ in 0..workers {
        let (world, left) = (Rc::clone(world), Rc::clone(&left));
        running.spawn_local(async move {
            while left.replace(left.get().saturating_sub(1)) > 0 {
                world.call(0).await;
            }
        });
    }
    running.join_all().await;
}

impl World {
    async fn call(&self, client: usize) {
        let began = self.started.elapsed();
        let is_to_dead_host = self.rng.borrow_mut().random_bool(self.drill.dead_hosts);
        let seed = self.rng.borrow_mut().random();
        let call = Call { world: self, client, is_to_dead_host, requests: Cell::new(0) };
        let is_ok = testing::seed_jitter(seed, call.through(self.drill.layers)).await.is_ok();

        let mut results = self.results.borrow_mut();
        results.finished = self.started.elapsed();
        if !is_to_dead_host {
            let second = results.second(began);
            second.calls += 1;
            second.first_time_successes += u32::from(is_ok && call.requests.get() == 1);
            if self.is_measured(began) {
                results.fault_calls += 1;
                results.fault_successes += u32::from(is_ok);
            }
        }
    }

    fn is_measured(&self, time: Duration) -> bool {
        matches!(self.drill.traffic, Traffic::Jobs { .. }) || self.drill.server.is_faulty(time)
    }
}

impl Call<'_> {
    async fn through(&self, layers: usize) -> io::Result<()> {
        let drill = &self.world.drill;
        match layers.checked_sub(1) {
            None => self.request().await,
            Some(below) if drill.has_budget => {
                let budget = &self.world.budgets[self.client * drill.layers + below];
                Box::pin(self.with_budget(budget, below)).await
            }
            Some(below) => Box::pin(self.without_budget(below)).await,
        }
    }

    #[retry(policy = self.world.drill.policy, budget = budget, idempotent)]
    async fn with_budget(&self, budget: &Budget, below: usize) -> io::Result<()> {
        self.through(below).await
    }

    #[retry(policy = self.world.drill.policy, budget = none, idempotent)]
    async fn without_budget(&self, below: usize) -> io::Result<()> {
        self.through(below).await
    }

    async fn request(&self) -> io::Result<()> {
        let World { drill, started, rng, busy_until, results, .. } = self.world;
        let now = started.elapsed();
        self.requests.set(self.requests.get() + 1);
        let (replies_at, is_ok) = if self.is_to_dead_host {
            (now + drill.server.latency, false)
        } else {
            let mut results = results.borrow_mut();
            results.second(now).requests += 1;
            results.fault_requests += u32::from(self.world.is_measured(now));
            drill.server.request(now, &mut busy_until.borrow_mut(), &mut rng.borrow_mut())
        };
        sleep_until(*started + replies_at).await;
        if is_ok { Ok(()) } else { Err(io::ErrorKind::ConnectionRefused.into()) }
    }
}
