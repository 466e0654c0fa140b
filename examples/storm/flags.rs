//! The command line.

use anyhow::ensure;
use clap::Parser;
use retry_runtime::{Policy, PolicyBuilder};
use std::path::PathBuf;
use std::time::Duration;
use storm_model::{
    AFTERMATH, Doom, Drill, Fault, Naming, Pattern, RateLimit, Server, Strategy, Traffic,
};

/// Shows what a retry policy does to a failing server, with the real retry code on virtual time.
#[derive(Parser)]
#[command(name = "storm", allow_negative_numbers = true)]
#[expect(clippy::struct_excessive_bools, reason = "they are switches")]
pub struct Flags {
    /// Run the standard scenarios instead, and fail if one misses its target
    #[arg(long)]
    pub table: bool,
    /// Run this many random programs instead, and fail if one is worse off than with plain backoff
    #[arg(long, conflicts_with = "table")]
    pub sweep: Option<u64>,
    /// Where to draw requests per second
    #[arg(long, default_value = "storm.svg")]
    pub svg: PathBuf,
    #[arg(long, default_value_t = 1)]
    pub seed: u64,

    /// Retries after the first attempt [default: 4]
    #[arg(long, help_heading = "Policy")]
    max: Option<String>,
    /// The first wait [default: 1s]
    #[arg(long, help_heading = "Policy")]
    base: Option<String>,
    /// The longest wait [default: 30s]
    #[arg(long, help_heading = "Policy")]
    cap: Option<String>,
    /// exponential, linear or fixed [default: exponential]
    #[arg(long, help_heading = "Policy")]
    backoff: Option<String>,
    /// equal, full, decorrelated, none or a duration [default: equal]
    #[arg(long, help_heading = "Policy")]
    jitter: Option<String>,
    /// The limit for a call, or none [default: 5m]
    #[arg(long, help_heading = "Policy")]
    deadline: Option<String>,
    /// The limit for an attempt, or none
    #[arg(long, default_value = "1s", help_heading = "Policy")]
    timeout: String,
    /// The factor from one attempt's timeout to the next [default: 1]
    #[arg(long, alias = "timeout_growth", help_heading = "Policy")]
    timeout_growth: Option<String>,

    /// New calls a second
    #[arg(long, default_value_t = 800.0, help_heading = "Traffic")]
    rate: f64,
    /// Processes that share those calls, each with its own budget
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..), help_heading = "Traffic")]
    clients: u16,
    /// Run a batch of this many jobs instead of steady traffic
    #[arg(long, conflicts_with_all = ["rate", "clients"], value_parser = clap::value_parser!(u32).range(1..=1_000_000), help_heading = "Traffic")]
    jobs: Option<u32>,
    /// Workers that share the jobs [default: one for each]
    #[arg(long, requires = "jobs", value_parser = clap::value_parser!(u32).range(1..=1_000_000), help_heading = "Traffic")]
    workers: Option<u32>,
    /// Retried functions that call each other
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=10), help_heading = "Traffic")]
    layers: u8,
    /// Make each of them a service of its own
    #[arg(long, help_heading = "Traffic")]
    chain: bool,
    /// What tells the budget which server a call went to
    #[arg(long, value_enum, default_value_t = Naming::Requests, help_heading = "Traffic")]
    naming: Naming,

    /// Requests a second that the server can serve
    #[arg(long, default_value_t = 1000.0, help_heading = "Server")]
    capacity: f64,
    /// Requests that it queues before it refuses
    #[arg(long, default_value_t = 2000, help_heading = "Server")]
    queue: u32,
    /// How long a refusal takes
    #[arg(long, default_value = "10ms", value_parser = duration, help_heading = "Server")]
    latency: Duration,
    /// How long an answer takes without a queue [default: the latency]
    #[arg(long, value_parser = duration, help_heading = "Server")]
    answer: Option<Duration>,
    /// Requests that it allows in each period, before it answers 429
    #[arg(long, help_heading = "Rate limit")]
    limit: Option<f64>,
    #[arg(long, default_value = "1s", value_parser = duration, requires = "limit", help_heading = "Rate limit")]
    period: Duration,
    /// Allow them all again when the period ends, and not one by one
    #[arg(long, requires = "limit", help_heading = "Rate limit")]
    fixed_window: bool,
    /// Send no Retry-After
    #[arg(long, requires = "limit", help_heading = "Rate limit")]
    no_header: bool,

    #[arg(long, value_enum, default_value_t = Fault::Refuse, help_heading = "Fault")]
    fault: Fault,
    /// How long it lasts, or 0s for no fault
    #[arg(long, default_value = "30s", value_parser = duration, help_heading = "Fault")]
    lasts: Duration,
    /// It hits only so many first attempts of each call, as a cold cache does
    #[arg(long, group = "pattern", help_heading = "Fault")]
    first_attempts: Option<u32>,
    /// It hits each call until that is this old
    #[arg(long, group = "pattern", value_parser = duration, help_heading = "Fault")]
    until_age: Option<Duration>,
    /// It hits all requests of some calls, and none of the others
    #[arg(long, group = "pattern", help_heading = "Fault")]
    shard: bool,
    /// It comes and goes, for this long each
    #[arg(long, group = "pattern", value_parser = duration, help_heading = "Fault")]
    flapping: Option<Duration>,
    /// After it, so many first attempts of each call fail for as long again
    #[arg(long, group = "pattern", help_heading = "Fault")]
    cold_restart: Option<u32>,
    /// The share of requests that it hits, or with one of the flags above of calls, up to 1
    #[arg(long, default_value_t = 1.0, help_heading = "Fault")]
    share: f64,
    /// The share of calls that can never succeed, below 1
    #[arg(long, alias = "dead-hosts", default_value_t = 0.0, help_heading = "Fault")]
    doomed: f64,
    /// Why they can't
    #[arg(long, value_enum, default_value_t = Doom::DeadHost, help_heading = "Fault")]
    doom: Doom,
}

fn duration(text: &str) -> anyhow::Result<Duration> {
    let duration = humantime::parse_duration(text)?;
    ensure!(duration <= Duration::from_secs(3600), "the limit is 1h");
    Ok(duration)
}

impl Flags {
    pub fn drill(&self) -> anyhow::Result<Drill> {
        const WARM_UP: Duration = Duration::from_secs(10);
        const MOST_CALLS: f64 = 5e6;
        ensure!(self.rate >= 0.1, "--rate must be at least 0.1 calls a second");
        ensure!(
            (0.1..=1e9).contains(&self.capacity),
            "--capacity must be from 0.1 to 1e9 requests a second"
        );
        ensure!(
            self.limit.is_none_or(|limit| (0.01..=1e9).contains(&limit)),
            "--limit must be from 0.01 to 1e9 requests"
        );
        ensure!(!self.period.is_zero(), "--period must be above zero, such as 1s");
        ensure!(self.flapping != Some(Duration::ZERO), "--flapping must be above zero, such as 5s");
        ensure!((0.0..=1.0).contains(&self.share), "--share must be from 0 to 1, such as 0.3");
        ensure!(
            (0.0..1.0).contains(&self.doomed),
            "--doomed must be from 0 to below 1, such as 0.1"
        );
        let calls = self.rate * (self.lasts + AFTERMATH).as_secs_f64();
        ensure!(
            self.jobs.is_some() || calls <= MOST_CALLS,
            "that is over {MOST_CALLS} calls; divide --rate, --clients, --capacity and --queue by one factor"
        );
        let &Self { queue, latency, fault, share, lasts, rate, period, seed, .. } = self;
        let starts = if self.jobs.is_some() { Duration::ZERO } else { WARM_UP };
        let traffic = match self.jobs {
            Some(jobs) => Traffic::Jobs { workers: self.workers.unwrap_or(jobs), jobs },
            None => Traffic::Service {
                rate,
                clients: self.clients.into(),
                ends: starts + lasts + AFTERMATH,
            },
        };
        let (is_fixed_window, sends_retry_after) = (self.fixed_window, !self.no_header);
        let rate_limit = self.limit.map(|requests| RateLimit {
            requests,
            period,
            is_fixed_window,
            sends_retry_after,
        });
        let (capacity, answer) = (Some(self.capacity), self.answer.unwrap_or(latency));
        Ok(Drill {
            policy: self.policy().build()?,
            second_policy: None,
            strategy: Strategy::Budget,
            layers: self.layers.into(),
            is_chain: self.chain,
            traffic,
            server: Server {
                capacity,
                queue,
                latency,
                answer,
                spread: 1.0,
                rate_limit,
                fault,
                pattern: self.pattern(),
                share,
                starts,
                lasts,
            },
            doomed: (self.doomed, self.doom),
            naming: self.naming,
            seed,
        })
    }

    fn pattern(&self) -> Pattern {
        let chosen = [
            self.first_attempts.map(Pattern::FirstAttempts),
            self.until_age.map(Pattern::UntilAge),
            self.shard.then_some(Pattern::Shard),
            self.flapping.map(Pattern::Flapping),
            self.cold_restart.map(Pattern::Restart),
        ];
        chosen.into_iter().flatten().next().unwrap_or(Pattern::Random)
    }

    fn policy(&self) -> PolicyBuilder {
        let options = [
            ("max", &self.max),
            ("base", &self.base),
            ("cap", &self.cap),
            ("backoff", &self.backoff),
            ("jitter", &self.jitter),
            ("deadline", &self.deadline),
            ("timeout_growth", &self.timeout_growth),
        ];
        let given = options.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        given.fold(Policy::builder().set("timeout", &self.timeout), |policy, (name, value)| {
            policy.set(name, value)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_value_is_refused_by_name() {
        let flags = [
            "rate=0",
            "rate=inf",
            "capacity=inf",
            "capacity=NaN",
            "share=2",
            "doomed=1",
            "limit=0",
            "base=500",
        ];
        for flag in flags {
            let error = Flags::parse_from(["storm", &format!("--{flag}")]).drill().unwrap_err();
            assert!(error.to_string().contains(flag.split('=').next().unwrap()), "{flag}: {error}");
        }
    }
}
