//! One run: the traffic, and the calls that it makes.

use crate::results::{self, Results};
use crate::server::{Load, Reply, Request, Server};
use backon::{ExponentialBuilder, Retryable};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use reqwest::{Response, ResponseBuilderExt, Url};
use retry_runtime::Classify;
use retry_runtime::{
    Budget, Failure, Interrupted, Policy, ServerLayer, Verdict, retry, testing, time_left_header,
};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;
use tokio::task::{JoinSet, LocalSet};
use tokio::time::{Instant, sleep_until, timeout};
use tower::{Layer, ServiceExt};

const HOST: &str = "http://api.test";
const DEAD_HOST: &str = "http://dead.test";

#[derive(Debug, Clone, Copy)]
pub enum Traffic {
    /// Poisson arrivals until `ends`, spread over clients that each have their own budgets.
    Service { rate: f64, clients: usize, ends: Duration },
    /// Workers in one client, each taking the next job when it has finished one.
    Jobs { workers: u32, jobs: u32 },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Strategy {
    Budget,
    /// The attribute with `budget = none`.
    Plain,
    /// With jitter, and the policy's `max`, `base`, `cap` and limits. It ignores Retry-After.
    Backon,
}

/// Why some calls can never succeed.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Doom {
    /// They go to another host, which is down
    DeadHost,
    /// They go to another host, which never answers
    HungHost,
    /// The same host always fails them
    BadJob,
    /// The same host always throttles them
    ThrottledTenant,
}

/// What tells the budget which server a call went to.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Naming {
    /// The attribute sees each request
    Requests,
    /// Only errors name it, and answers and timeouts don't
    Errors,
    /// Nothing does
    Nothing,
}

#[derive(Debug, Clone, Copy)]
pub struct Drill {
    pub policy: Policy,
    /// That of every other call, on the same budget.
    pub second_policy: Option<Policy>,
    pub strategy: Strategy,
    /// How many retried functions call each other on the way to the server.
    pub layers: usize,
    /// Whether each of them is a service of its own, behind `ServerLayer`.
    pub is_chain: bool,
    pub traffic: Traffic,
    pub server: Server,
    /// The share of calls that can never succeed, and why.
    pub doomed: (f64, Doom),
    pub naming: Naming,
    pub seed: u64,
}

struct World {
    drill: Drill,
    started: Instant,
    host: Url,
    dead_host: Url,
    load: RefCell<Load>,
    results: RefCell<Results>,
    /// One for each layer of each client.
    budgets: Vec<Budget>,
}

struct Call {
    world: Rc<World>,
    client: usize,
    policy: Policy,
    began: Duration,
    shard: f64,
    is_doomed: bool,
    /// Its own, so that every strategy meets the same luck in the same attempt.
    luck: RefCell<Xoshiro256PlusPlus>,
    requests: Cell<u32>,
}

#[derive(Classify)]
struct Error(Failure);

impl From<Interrupted> for Error {
    fn from(interrupted: Interrupted) -> Self {
        Self(interrupted.failure())
    }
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
                host: HOST.parse().expect("it is a URL"),
                dead_host: DEAD_HOST.parse().expect("it is a URL"),
                load: RefCell::default(),
                results: RefCell::new(Results {
                    drill: self,
                    calls: Vec::new(),
                    requests: Vec::new(),
                }),
                budgets: (0..clients * self.layers).map(|_| Budget::new()).collect(),
            });
            match self.traffic {
                Traffic::Service { rate, clients, ends } => {
                    serve(&world, rate, clients, ends).await;
                }
                Traffic::Jobs { workers, jobs } => work(&world, workers, jobs).await,
            }
            world.results.replace(Results { drill: self, calls: Vec::new(), requests: Vec::new() })
        })
    }

    pub fn run_with(self, strategy: Strategy) -> Results {
        Self { strategy, ..self }.run()
    }
}

async fn serve(world: &Rc<World>, rate: f64, clients: usize, ends: Duration) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(world.drill.seed);
    let (mut calls, mut arrival) = (JoinSet::new(), Duration::ZERO);
    while arrival < ends {
        sleep_until(world.started + arrival).await;
        let (world, client) = (Rc::clone(world), rng.random_range(0..clients));
        calls.spawn_local(async move { world.call(client).await });
        while calls.try_join_next().is_some() {}
        arrival += Duration::from_secs_f64(-(1.0 - rng.random::<f64>()).ln() / rate);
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
    async fn call(self: &Rc<Self>, client: usize) {
        let (began, index) = (self.started.elapsed(), self.results.borrow().calls.len());
        self.results.borrow_mut().calls.push(results::Call::default());
        let mut luck =
            Xoshiro256PlusPlus::seed_from_u64(self.drill.seed.rotate_left(32) ^ index as u64);
        let (is_doomed, jitter) = (luck.random_bool(self.drill.doomed.0), luck.random());
        let call = Rc::new(Call {
            world: Rc::clone(self),
            client,
            policy: self
                .drill
                .second_policy
                .filter(|_| index % 2 == 1)
                .unwrap_or(self.drill.policy),
            began,
            shard: luck.random(),
            is_doomed,
            luck: RefCell::new(luck),
            requests: Cell::new(0),
        });
        let is_ok = testing::seed_jitter(jitter, call.through(self.drill.layers)).await.is_ok();
        let (took, requests) = (self.started.elapsed().saturating_sub(began), call.requests.get());
        self.results.borrow_mut().calls[index] =
            results::Call { began, took, requests, is_ok, is_doomed };
    }
}

impl Call {
    async fn through(self: &Rc<Self>, layers: usize) -> Result<(), Error> {
        let drill = &self.world.drill;
        let Some(below) = layers.checked_sub(1) else { return self.request().await };
        match drill.strategy {
            Strategy::Budget => {
                let budget = &self.world.budgets[self.client * drill.layers + below];
                Box::pin(self.with_budget(budget, below)).await
            }
            Strategy::Plain => Box::pin(self.without_budget(below)).await,
            Strategy::Backon => Box::pin(self.with_backon(below)).await,
        }
    }

    #[retry(policy = self.policy, budget = budget, idempotent)]
    async fn with_budget(self: &Rc<Self>, budget: &Budget, below: usize) -> Result<(), Error> {
        self.next(below).await
    }

    #[retry(policy = self.policy, budget = none, idempotent)]
    async fn without_budget(self: &Rc<Self>, below: usize) -> Result<(), Error> {
        self.next(below).await
    }

    async fn with_backon(self: &Rc<Self>, below: usize) -> Result<(), Error> {
        async fn within(
            limit: Option<Duration>,
            work: impl Future<Output = Result<(), Error>>,
        ) -> Result<(), Error> {
            timeout(limit.unwrap_or(Duration::MAX), work)
                .await
                .map_err(|late| Error(late.failure()))?
        }
        let policy = self.policy;
        let backoff = ExponentialBuilder::new()
            .with_max_times(policy.max() as usize)
            .with_min_delay(policy.base())
            .with_max_delay(policy.cap())
            .with_jitter()
            .with_jitter_seed(self.luck.borrow().clone().random());
        within(policy.deadline(), (|| within(policy.timeout(), self.next(below))).retry(backoff))
            .await
    }

    /// Calls what is below, which in a chain is another service. That stops if its caller leaves.
    async fn next(self: &Rc<Self>, layers: usize) -> Result<(), Error> {
        if !self.world.drill.is_chain || layers == 0 {
            return self.through(layers).await;
        }
        show_server(&self.world.host);
        let call = Rc::clone(self);
        let handler = tower::service_fn(move |_| {
            let call = Rc::clone(&call);
            let status = |result: Result<(), Error>| if result.is_ok() { 200 } else { 503 };
            async move { http::Response::builder().status(status(call.through(layers).await)).body(()) }
        });
        let mut request = http::Request::new(());
        *request.headers_mut() = time_left_header();
        let jitter = self.luck.borrow().clone().random::<u64>() ^ layers as u64;
        let mut service = JoinSet::new();
        service.spawn_local(testing::seed_jitter(
            jitter,
            ServerLayer::new().layer(handler).oneshot(request),
        ));
        let response = service.join_all().await.remove(0).expect("it is valid");
        if response.status().is_success() { Ok(()) } else { Err(Error(response.failure())) }
    }

    async fn request(&self) -> Result<(), Error> {
        let World { drill, started, host, dead_host, load, results, .. } = &*self.world;
        let now = started.elapsed();
        self.requests.set(self.requests.get() + 1);
        results.borrow_mut().requests.push(now);
        let doom = Some(drill.doomed.1).filter(|_| self.is_doomed);
        let is_elsewhere = matches!(doom, Some(Doom::DeadHost | Doom::HungHost));
        let host = if is_elsewhere { dead_host } else { host };
        if drill.naming == Naming::Requests {
            show_server(host);
        }
        let refused = now + drill.server.latency;
        let (number, call_began) = (self.requests.get(), self.began);
        let request = Request { now, number, call_began, shard: self.shard };
        let reply = match doom {
            Some(Doom::HungHost) => None,
            Some(Doom::DeadHost | Doom::BadJob) => Some((refused, Reply::Failure)),
            Some(Doom::ThrottledTenant) => {
                Some((refused, Reply::Throttled(Some(Duration::from_secs(1)))))
            }
            None => {
                drill.server.request(&request, &mut load.borrow_mut(), &mut self.luck.borrow_mut())
            }
        };
        let Some((arrives, reply)) = reply else { return std::future::pending().await };
        sleep_until(*started + arrives).await;
        let mut failure = Failure::new(Verdict::Transient);
        if drill.naming != Naming::Nothing {
            failure = failure.with_origin(host.as_str());
        }
        match reply {
            Reply::Answer => Ok(()),
            Reply::Failure => Err(Error(failure.with_status(503))),
            Reply::Throttled(wait) => Err(Error(failure.with_status(429).with_retry_after(wait))),
        }
    }
}

/// As a real `send()` does, this shows the attempt its server.
#[retry_runtime::observe]
fn show_server(host: &Url) {
    let response = http::Response::builder().url(host.clone()).body("").expect("it is valid");
    assert!(Response::from(response).status().is_success());
}
