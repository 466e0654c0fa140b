//! The command line.

use crate::drill::{AFTERMATH, Drill, Traffic};
use crate::server::{Fault, Server};
use anyhow::ensure;
use clap::Parser;
use retry_runtime::{Policy, PolicyBuilder};
use std::path::PathBuf;
use std::time::Duration;

/// Shows what a retry policy does to a failing server, with the real retry code on virtual time.
#[derive(Parser)]
#[command(name = "storm", allow_negative_numbers = true)]
pub struct Flags {
    /// Run the standard scenarios instead, and fail if one misses its target
    #[arg(long)]
    pub table: bool,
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
    /// The limit for a call, or none [default: 60s]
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

    /// Requests a second that the server can serve
    #[arg(long, default_value_t = 1000.0, help_heading = "Server")]
    capacity: f64,
    /// Requests that it queues before it refuses
    #[arg(long, default_value_t = 2000, help_heading = "Server")]
    queue: u32,
    /// The time that the network adds
    #[arg(long, default_value = "10ms", value_parser = duration, help_heading = "Server")]
    latency: Duration,

    #[arg(long, value_enum, default_value_t = Fault::Refuse, help_heading = "Fault")]
    fault: Fault,
    /// How long it lasts
    #[arg(long, default_value = "30s", value_parser = duration, help_heading = "Fault")]
    lasts: Duration,
    /// The share of requests that are refused or fail, up to 1
    #[arg(long, default_value_t = 1.0, help_heading = "Fault")]
    share: f64,
    /// The share of calls that go to hosts which are always down, below 1
    #[arg(long, default_value_t = 0.0, help_heading = "Fault")]
    dead_hosts: f64,
}

fn duration(text: &str) -> anyhow::Result<Duration> {
    let duration = humantime::parse_duration(text)?;
    ensure!(duration <= Duration::from_secs(3600), "the limit is 1h");
    Ok(duration)
}

impl Flags {
    pub fn drill(&self) -> anyhow::Result<Drill> {
        const MOST_CALLS: f64 = 5e6;
        ensure!(self.rate >= 0.1, "--rate must be at least 0.1 calls a second");
        ensure!(
            (0.1..=1e9).contains(&self.capacity),
            "--capacity must be from 0.1 to 1e9 requests a second"
        );
        ensure!(!self.lasts.is_zero(), "--lasts must be above zero, such as 30s");
        ensure!((0.0..=1.0).contains(&self.share), "--share must be from 0 to 1, such as 0.3");
        ensure!(
            (0.0..1.0).contains(&self.dead_hosts),
            "--dead-hosts must be from 0 to below 1, such as 0.1"
        );
        let calls = self.rate * (self.lasts + AFTERMATH).as_secs_f64();
        ensure!(
            self.jobs.is_some() || calls <= MOST_CALLS,
            "that is over {MOST_CALLS} calls; divide --rate, --clients, --capacity and --queue by one factor"
        );
        let (traffic, starts) = match self.jobs {
            Some(jobs) => (Traffic::Jobs { workers: self.workers.unwrap_or(jobs), jobs }, 0),
            None => (Traffic::Service { rate: self.rate, clients: self.clients.into() }, 10),
        };
        let &Self { queue, latency, fault, share, lasts, dead_hosts, seed, .. } = self;
        let (capacity, starts) = (Some(self.capacity), Duration::from_secs(starts));
        Ok(Drill {
            policy: self.policy().build()?,
            has_budget: true,
            layers: self.layers.into(),
            traffic,
            server: Server { capacity, queue, latency, fault, share, starts, lasts },
            dead_hosts,
            seed,
        })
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
            "dead-hosts=1",
            "lasts=0s",
            "base=500",
        ];
        for flag in flags {
            let error = Flags::parse_from(["storm", &format!("--{flag}")]).drill().unwrap_err();
            assert!(error.to_string().contains(flag.split('=').next().unwrap()), "{flag}: {error}");
        }
    }
}
