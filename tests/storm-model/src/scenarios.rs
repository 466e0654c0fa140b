//! The scenarios that the default budget has to win.

use crate::{AFTERMATH, Doom, Drill, Fault, RateLimit, Results, Server, Strategy, Traffic};
use retry_runtime::{Policy, policy};
use std::time::Duration;

const STANDARD: Policy = policy!(deadline = "60s");
const ALWAYS: u64 = 1_000_000;

pub struct Scenario {
    pub name: &'static str,
    pub drill: Drill,
    pub target: &'static str,
    /// Given the results with the budget, and with plain backoff.
    pub is_reached: fn(&Results, &Results) -> bool,
}

fn row(
    name: &'static str,
    drill: Drill,
    target: &'static str,
    is_reached: fn(&Results, &Results) -> bool,
) -> Scenario {
    Scenario { name, drill, target, is_reached }
}

const fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// Jobs against a server without a limit, which refuses all of them for `lasts` seconds.
pub(crate) fn jobs(workers: u32, jobs: u32, lasts: u64) -> Drill {
    let latency = Duration::from_millis(10);
    Drill {
        policy: STANDARD,
        strategy: Strategy::Budget,
        layers: 1,
        traffic: Traffic::Jobs { workers, jobs },
        server: Server {
            capacity: None,
            queue: 2000,
            latency,
            answer: latency,
            spread: 1.0,
            rate_limit: None,
            fault: Fault::Refuse,
            share: 1.0,
            starts: Duration::ZERO,
            lasts: seconds(lasts),
        },
        doomed: (0.0, Doom::DeadHost),
        is_observed: true,
        seed: 1,
    }
}

fn steady(rate: f64, clients: usize, lasts: u64) -> Drill {
    let mut drill = jobs(0, 0, lasts);
    drill.server.starts = seconds(10);
    Drill {
        traffic: Traffic::Service { rate, clients, ends: drill.server.fault_ends() + AFTERMATH },
        ..drill
    }
}

fn service(rate: f64, clients: usize, fault: Fault, lasts: u64) -> Drill {
    let drill = steady(rate, clients, lasts).under(policy!(STANDARD, timeout = "1s"));
    Drill { server: Server { capacity: Some(1000.0), fault, ..drill.server }, ..drill }
}

impl Drill {
    fn under(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    fn answering_in(mut self, millis: u64) -> Self {
        self.server.answer = Duration::from_millis(millis);
        self
    }

    fn hitting(mut self, share: f64) -> Self {
        self.server.share = share;
        self
    }

    fn dooming(self, share: f64, doom: Doom) -> Self {
        Self { doomed: (share, doom), ..self }
    }

    fn limited(mut self, limit: RateLimit) -> Self {
        self.server.rate_limit = Some(limit);
        self
    }
}

fn recovers(results: &Results, within: u64) -> bool {
    results.recovery().is_some_and(|recovery| recovery <= within)
}

fn saves_all(results: &Results) -> bool {
    results.successes() >= 100.0
}

/// A service near its capacity.
pub fn without_room() -> Vec<Scenario> {
    use Fault::{Fail, Hang, Refuse};
    let usual = |fault, lasts| service(800.0, 20, fault, lasts);
    let is_calm: fn(&Results, &Results) -> bool =
        |ours, _| ours.load() <= 1.05 && recovers(ours, 2);
    vec![
        row("Refuses for 30 s", usual(Refuse, 30), "≤ 1.05x, back in ≤ 2 s", is_calm),
        row("Hangs for 30 s", usual(Hang, 30), "back in ≤ 8 s", |ours, _| recovers(ours, 8)),
        row(
            "The same at 950 calls/s",
            service(950.0, 20, Hang, 30),
            "back in ≤ 35 s",
            |ours, _| recovers(ours, 35),
        ),
        row("Refuses for 2 s", usual(Refuse, 2), "≥ 99%", |ours, _| ours.successes() >= 99.0),
        row("30% are refused for 60 s", usual(Refuse, 60).hitting(0.3), "≥ 99.5%", |ours, _| {
            ours.successes() >= 99.5
        }),
        row(
            "30% fail after the work, for 60 s",
            usual(Fail, 60).hitting(0.3),
            "≥ 70%",
            |ours, _| ours.successes() >= 70.0,
        ),
        row(
            "Three layers, refuses for 30 s",
            Drill { layers: 3, ..usual(Refuse, 30) },
            "≤ 1.05x, back in ≤ 2 s",
            is_calm,
        ),
    ]
}

/// The same service, where the budget has the least to work with.
pub fn worst_cases() -> Vec<Scenario> {
    use Fault::{Hang, Refuse};
    let comes_back =
        |name, drill| row(name, drill, "comes back", |ours, _| ours.recovery().is_some());
    let hasty = policy!(STANDARD, timeout = "1s", base = "10ms");
    vec![
        comes_back("200 clients, 950 calls/s, hangs for 30 s", service(950.0, 200, Hang, 30)),
        comes_back(
            "200 clients, `base = \"10ms\"`, refuses for 30 s",
            service(800.0, 200, Refuse, 30).under(hasty),
        ),
        comes_back("1,000 clients, refuses for 30 s", service(800.0, 1000, Refuse, 30)),
        comes_back("200 clients, refuses for 2 s", service(800.0, 200, Refuse, 2)),
        comes_back("60% are refused for 30 s", service(800.0, 20, Refuse, 30).hitting(0.6)),
        comes_back(
            "200 ms answers, refuses for 5 s",
            service(800.0, 20, Refuse, 5).answering_in(200),
        ),
        comes_back("Hangs for 5 s", service(800.0, 20, Hang, 5)),
    ]
}

/// A server that could take any load.
pub fn with_room() -> Vec<Scenario> {
    let quick = policy!(STANDARD, max = 3, base = "100ms");
    let mut slow_jobs = jobs(200, 10_000, 5).answering_in(200);
    slow_jobs.server.starts = seconds(2);
    let is_prompt: fn(&Results, &Results) -> bool =
        |ours, _| saves_all(ours) && ours.percentile(90) <= 12.0;
    let crawl = jobs(32, 3000, 0).answering_in(100).under(quick);
    vec![
        row(
            "100 calls/s, 200 ms answers, down for 5 s",
            steady(100.0, 1, 5).answering_in(200),
            "100%, ≤ 8 s, ≤ 1.1x",
            |ours, _| saves_all(ours) && ours.percentile(90) <= 8.0 && ours.load() <= 1.1,
        ),
        row(
            "20 calls/s, 2 s answers, the same",
            steady(20.0, 1, 5).answering_in(2000),
            "100%, ≤ 12 s",
            is_prompt,
        ),
        row(
            "10 calls/s, 1.1 s answers, `timeout = \"5s\"`, the same",
            steady(10.0, 1, 5).answering_in(1100).under(policy!(STANDARD, timeout = "5s")),
            "100%, ≤ 12 s",
            is_prompt,
        ),
        row(
            "5 calls/s, down for 45 s, `max = 10, deadline = \"5m\"`",
            steady(5.0, 1, 45).answering_in(200).under(policy!(max = 10, deadline = "5m")),
            "100%, ≤ 1.2x",
            |ours, _| saves_all(ours) && ours.load() <= 1.2,
        ),
        row(
            "1,000 calls at once, down for 1 s",
            jobs(1000, 1000, 1),
            "100% in ≤ 6 s",
            |ours, _| saves_all(ours) && ours.finished() <= 6.0,
        ),
        row(
            "The same with 30 s answers",
            jobs(1000, 1000, 1).answering_in(30_000),
            "100% in ≤ 40 s",
            |ours, _| saves_all(ours) && ours.finished() <= 40.0,
        ),
        row("200 workers, 200 ms jobs, down for 5 s", slow_jobs, "100%", |ours, _| saves_all(ours)),
        row(
            "One call at a time, half fail",
            jobs(1, 1000, ALWAYS).hitting(0.5),
            "as plain",
            |ours, plain| {
                ours.successes() >= plain.successes() && ours.finished() <= plain.finished()
            },
        ),
        row(
            "200 workers, 10% of hosts dead, 10% refused",
            jobs(200, 20_000, ALWAYS).hitting(0.1).dooming(0.1, Doom::DeadHost),
            "≥ 99%",
            |ours, _| ours.successes() >= 99.0,
        ),
        row(
            "32 workers, 3,000 jobs, half to a dead host, `max = 3, base = \"100ms\"`",
            crawl.dooming(0.5, Doom::DeadHost),
            "≤ 40 s, ≤ 1.2x",
            |ours, _| ours.finished() <= 40.0 && ours.load() <= 1.2,
        ),
        row(
            "The same, but those jobs fail on the same host",
            crawl.dooming(0.5, Doom::BadJob),
            "≤ 49 s",
            |ours, _| ours.finished() <= 49.0,
        ),
        row(
            "30 calls at once to a dead server, `max = 3, base = \"10ms\"`",
            jobs(30, 30, ALWAYS).under(policy!(STANDARD, max = 3, base = "10ms")),
            "≤ 1 s",
            |ours, _| ours.finished() <= 1.0,
        ),
        row(
            "2,000 calls at once to a dead server, `deadline = \"1h\"`",
            jobs(2000, 2000, ALWAYS).under(policy!(deadline = "1h")),
            "≤ 23 s, ≤ 1.2x",
            |ours, _| ours.finished() <= 23.0 && ours.load() <= 1.2,
        ),
    ]
}

/// An API that answers 429 over its limit.
pub fn rate_limited() -> Vec<Scenario> {
    fn rides(ours: &Results, load: f64) -> bool {
        let limit = ours.drill.server.rate_limit.expect("these rows have one");
        let calls = f64::from(u32::try_from(ours.calls.len()).expect("a run is short"));
        let ideal = limit.period.as_secs_f64() * calls / limit.requests;
        saves_all(ours) && ours.load() <= load && ours.finished() <= 1.2 * ideal
    }
    let each_second = |requests| RateLimit {
        requests,
        period: seconds(1),
        is_fixed_window: false,
        sends_retry_after: true,
    };
    let batch = |workers, count, limit| jobs(workers, count, 0).answering_in(100).limited(limit);
    let for_a_minute = Traffic::Service { rate: 60.0, clients: 1, ends: seconds(60) };
    let overrun = Drill { traffic: for_a_minute, ..batch(0, 0, each_second(50.0)) };
    let each_minute = RateLimit {
        requests: 100.0,
        period: seconds(60),
        is_fixed_window: true,
        sends_retry_after: true,
    };
    let tenants = Drill { traffic: for_a_minute, ..batch(0, 0, each_second(50.0)) }
        .dooming(0.3, Doom::ThrottledTenant);
    vec![
        row(
            "1,000 calls at once, 50/s",
            batch(1000, 1000, each_second(50.0)),
            "100%, ≤ 2.1x, ≤ 24 s",
            |ours, _| rides(ours, 2.1),
        ),
        row(
            "The same with no header",
            batch(1000, 1000, RateLimit { sends_retry_after: false, ..each_second(50.0) }),
            "100%, ≤ 2.1x, ≤ 24 s",
            |ours, _| rides(ours, 2.1),
        ),
        row(
            "300 at once, 8/s, 5 s answers",
            batch(300, 300, each_second(8.0)).answering_in(5000),
            "100%, ≤ 2.2x, ≤ 45 s",
            |ours, _| rides(ours, 2.2),
        ),
        row(
            "64 workers, 5,000 jobs, 100/s",
            batch(64, 5000, each_second(100.0)),
            "100%, ≤ 1.15x, ≤ 60 s",
            |ours, _| rides(ours, 1.15),
        ),
        row(
            "40 workers, 600 jobs, 3/s",
            batch(40, 600, each_second(3.0)),
            "100%, ≤ 1.9x, ≤ 240 s",
            |ours, _| rides(ours, 1.9),
        ),
        row(
            "60 calls/s against 50/s for a minute",
            overrun,
            "as many as plain, ≤ 1.3x",
            |ours, plain| ours.successes() >= plain.successes() && ours.load() <= 1.3,
        ),
        row(
            "The same with no stated deadline",
            overrun.under(Policy::DEFAULT),
            "the same, and ≤ 90 s",
            |ours, plain| {
                ours.successes() >= plain.successes()
                    && ours.load() <= 1.3
                    && ours.percentile(100) <= 90.0
            },
        ),
        row(
            "400 at once, 100 in each fixed minute, `deadline = \"5m\"`",
            batch(400, 400, each_minute).under(policy!(deadline = "5m")),
            "100%, ≤ 240 s, less load than plain",
            |ours, plain| saves_all(ours) && ours.finished() <= 240.0 && ours.load() < plain.load(),
        ),
        row(
            "60 calls/s, 50/s, and 30% from a tenant that is always throttled",
            tenants,
            "the others as plain",
            |ours, plain| {
                ours.successes() >= plain.successes()
                    && ours.percentile(99) <= 1.5 * plain.percentile(99)
            },
        ),
    ]
}
