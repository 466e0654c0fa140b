//! The scenarios that the default budget has to win.

use crate::drill::{Drill, Results, Traffic};
use crate::server::{Fault, Server};
use retry_runtime::policy;
use std::time::Duration;

pub struct Scenario {
    name: &'static str,
    drill: Drill,
    target: &'static str,
    /// Given the results with the budget, and without.
    is_reached: fn(&Results, &Results) -> bool,
}

const fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn service(fault: Fault, share: f64, lasts: u64) -> Drill {
    let (capacity, latency) = (Some(1000.0), Duration::from_millis(10));
    Drill {
        policy: policy!(timeout = "1s"),
        has_budget: true,
        layers: 1,
        traffic: Traffic::Service { rate: 800.0, clients: 20 },
        server: Server {
            capacity,
            queue: 2000,
            latency,
            fault,
            share,
            starts: seconds(10),
            lasts: seconds(lasts),
        },
        dead_hosts: 0.0,
        seed: 1,
    }
}

fn jobs(workers: u32, jobs: u32, share: f64, lasts: u64) -> Drill {
    let drill = service(Fault::Refuse, share, lasts);
    let server = Server { capacity: None, starts: Duration::ZERO, ..drill.server };
    Drill { policy: policy!(), traffic: Traffic::Jobs { workers, jobs }, server, ..drill }
}

fn recovers(results: &Results, within: u64) -> bool {
    results.recovery.is_some_and(|recovery| recovery <= seconds(within))
}

pub fn scenarios() -> Vec<Scenario> {
    const ALWAYS: u64 = 1_000_000;
    let row = |name, drill, target, is_reached| Scenario { name, drill, target, is_reached };
    let (refusal, hang) = (service(Fault::Refuse, 1.0, 30), service(Fault::Hang, 1.0, 30));
    let busier = Drill { traffic: Traffic::Service { rate: 950.0, clients: 20 }, ..hang };
    let mut slow_jobs = jobs(200, 10_000, 1.0, 5);
    slow_jobs.server =
        Server { latency: Duration::from_millis(200), starts: seconds(2), ..slow_jobs.server };
    let crawler = Drill { dead_hosts: 0.1, ..jobs(200, 20_000, 0.1, ALWAYS) };
    let is_calm: fn(&Results, &Results) -> bool =
        |ours, _| ours.load() <= 1.05 && recovers(ours, 2);
    vec![
        row("Service refuses for 30 s", refusal, "≤ 1.05x, back in ≤ 2 s", is_calm),
        row("Service hangs for 30 s", hang, "back in ≤ 8 s", |ours, _| recovers(ours, 8)),
        row("The same at 950 calls/s", busier, "back in ≤ 35 s", |ours, _| recovers(ours, 35)),
        row("Service refuses for 2 s", service(Fault::Refuse, 1.0, 2), "≥ 99%", |ours, _| {
            ours.successes() >= 99.0
        }),
        row("30% are refused for 60 s", service(Fault::Refuse, 0.3, 60), "≥ 99.5%", |ours, _| {
            ours.successes() >= 99.5
        }),
        row(
            "30% fail after the work, for 60 s",
            service(Fault::Fail, 0.3, 60),
            "≥ 70%",
            |ours, _| ours.successes() >= 70.0,
        ),
        row(
            "Three layers, 30 s refusal",
            Drill { layers: 3, ..refusal },
            "≤ 1.05x, back in ≤ 2 s",
            is_calm,
        ),
        row(
            "One call at a time, half fail",
            jobs(1, 1000, 0.5, ALWAYS),
            "as with no budget",
            |ours, free| ours.successes() >= free.successes() && ours.finished <= free.finished,
        ),
        row(
            "1,000 calls at once, down for 1 s",
            jobs(1000, 1000, 1.0, 1),
            "100% in ≤ 6 s",
            |ours, _| ours.successes() >= 100.0 && ours.finished <= seconds(6),
        ),
        row("200 workers, 200 ms jobs, down for 5 s", slow_jobs, "100%", |ours, _| {
            ours.successes() >= 100.0
        }),
        row("Crawler, 10% of hosts dead", crawler, "≥ 99%", |ours, _| ours.successes() >= 99.0),
    ]
}

impl Scenario {
    /// A row of the table, and whether it reaches its target.
    fn run(&self, seed: u64) -> (String, bool) {
        let drill = Drill { seed, ..self.drill };
        let (ours, free) = (drill.run(), Drill { has_budget: false, ..drill }.run());
        let is_reached = (self.is_reached)(&ours, &free);
        let [ours, free] = [ours, free].map(|results| crate::summary(&drill, &results).join(", "));
        let verdict = if is_reached { "" } else { " MISSED" };
        (format!("| {} | {free} | {ours} | {}{verdict} |", self.name, self.target), is_reached)
    }
}

/// Prints the table, and tells whether every row reaches its target.
pub fn print(seed: u64) -> bool {
    println!("| Scenario | Without a budget | With the budget | Target |\n|---|---|---|---|");
    scenarios().iter().fold(true, |all_reached, scenario| {
        let (row, is_reached) = scenario.run(seed);
        println!("{row}");
        all_reached && is_reached
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A quarter of the clients and of the capacity, which keeps each client's share as it is.
    /// At 95% load a smaller server's queue is ruled by chance, so that row keeps its size.
    fn scaled_down(mut scenario: Scenario) -> Scenario {
        let Drill { traffic, server, .. } = &mut scenario.drill;
        if let Traffic::Service { rate, clients } = traffic
            && *rate < 900.0
        {
            (*rate, *clients) = (*rate / 4.0, *clients / 4);
            (server.capacity, server.queue) =
                (server.capacity.map(|capacity| capacity / 4.0), server.queue / 4);
        }
        scenario
    }

    #[test]
    fn every_scenario_reaches_its_target() {
        for scenario in scenarios().into_iter().map(scaled_down) {
            let (row, is_reached) = scenario.run(1);
            assert!(is_reached, "{row}");
        }
    }

    #[test]
    fn without_a_budget_the_server_stays_down() {
        let results = Drill { has_budget: false, ..scaled_down(scenarios().remove(0)).drill }.run();
        assert!(results.load() > 3.0 && results.recovery.is_none());
    }
}
