//! The scenarios that the default budget has to win.

use crate::sweep::breach;
use crate::{
    AFTERMATH, Doom, Drill, Fault, Naming, Pattern, RateLimit, Results, Server, Strategy, Traffic,
};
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
        second_policy: None,
        strategy: Strategy::Budget,
        layers: 1,
        is_chain: false,
        traffic: Traffic::Jobs { workers, jobs },
        server: Server {
            capacity: None,
            queue: 2000,
            latency,
            answer: latency,
            spread: 1.0,
            rate_limit: None,
            fault: Fault::Refuse,
            pattern: Pattern::Random,
            share: 1.0,
            starts: Duration::ZERO,
            lasts: seconds(lasts),
        },
        doomed: (0.0, Doom::DeadHost),
        naming: Naming::Requests,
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

    fn failing(mut self, fault: Fault, pattern: Pattern) -> Self {
        (self.server.fault, self.server.pattern) = (fault, pattern);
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

fn is_as_plain(ours: &Results, plain: &Results) -> bool {
    breach(ours, plain).is_none()
}

fn saves_all(results: &Results) -> bool {
    results.successes() >= 100.0
}

/// A service near its capacity.
pub fn without_room() -> Vec<Scenario> {
    use Fault::{Fail, Hang, Refuse};
    let usual = |fault, lasts| service(800.0, 20, fault, lasts);
    let is_calm: fn(&Results, &Results) -> bool = |ours, _| ours.load() <= 1.1 && recovers(ours, 2);
    vec![
        row("Refuses for 30 s", usual(Refuse, 30), "≤ 1.1x, back in ≤ 2 s", is_calm),
        row("Hangs for 30 s", usual(Hang, 30), "≤ 1.1x, back in ≤ 8 s", |ours, _| {
            ours.load() <= 1.1 && recovers(ours, 8)
        }),
        row(
            "The same at 950 calls/s",
            service(950.0, 20, Hang, 30),
            "back in ≤ 35 s",
            |ours, _| recovers(ours, 35),
        ),
        row(
            "A chain of four services, refuses for 30 s",
            Drill { layers: 4, is_chain: true, ..usual(Refuse, 30) },
            "≤ 2.5x, back in ≤ 5 s",
            |ours, _| ours.load() <= 2.5 && recovers(ours, 5),
        ),
        row(
            "The same with `timeout = \"10s\"`",
            Drill { layers: 4, is_chain: true, ..usual(Refuse, 30) }
                .under(policy!(STANDARD, timeout = "10s")),
            "≤ 1.2x, back in ≤ 15 s",
            |ours, _| ours.load() <= 1.2 && recovers(ours, 15),
        ),
        row("Refuses for 2 s", usual(Refuse, 2), "≥ 99%", |ours, _| ours.successes() >= 99.0),
        row("30% are refused for 60 s", usual(Refuse, 60).hitting(0.3), "≥ 99.5%", |ours, _| {
            ours.successes() >= 99.5
        }),
        row(
            "30% fail after the work, for 60 s",
            usual(Fail, 60).hitting(0.3),
            "≥ 90%",
            |ours, _| ours.successes() >= 90.0,
        ),
        row(
            "Three layers, refuses for 30 s",
            Drill { layers: 3, ..usual(Refuse, 30) },
            "≤ 1.2x, back in ≤ 2 s",
            |ours, _| ours.load() <= 1.2 && recovers(ours, 2),
        ),
        row(
            "Three layers, hangs for 30 s",
            Drill { layers: 3, ..usual(Hang, 30) },
            "≤ 1.2x, back in ≤ 8 s",
            |ours, _| ours.load() <= 1.2 && recovers(ours, 8),
        ),
    ]
}

/// The same service, where the budget has the least to work with.
pub fn worst_cases() -> Vec<Scenario> {
    use Fault::{Hang, Refuse};
    let comes_back =
        |name, drill| row(name, drill, "comes back", |ours, _| ours.recovery().is_some());
    let unnamed = |fault| Drill { naming: Naming::Nothing, ..service(800.0, 20, fault, 30) };
    let hasty = policy!(STANDARD, timeout = "1s", base = "10ms");
    vec![
        comes_back("200 clients, 950 calls/s, hangs for 30 s", service(950.0, 200, Hang, 30)),
        comes_back(
            "200 clients, `base = \"10ms\"`, refuses for 30 s",
            service(800.0, 200, Refuse, 30).under(hasty),
        ),
        row(
            "1,000 clients, refuses for 30 s",
            service(800.0, 1000, Refuse, 30),
            "no more load than plain",
            |ours, plain| ours.load() <= plain.load(),
        ),
        comes_back("200 clients, refuses for 2 s", service(800.0, 200, Refuse, 2)),
        comes_back("60% are refused for 30 s", service(800.0, 20, Refuse, 30).hitting(0.6)),
        comes_back(
            "200 ms answers, refuses for 5 s",
            service(800.0, 20, Refuse, 5).answering_in(200),
        ),
        comes_back("Hangs for 5 s", service(800.0, 20, Hang, 5)),
        comes_back("Errors name no server, refuses for 30 s", unnamed(Refuse)),
        comes_back("Errors name no server, hangs for 30 s", unnamed(Hang)),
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
            "100%, ≤ 8 s, ≤ 1.2x",
            |ours, _| saves_all(ours) && ours.percentile(90) <= 8.0 && ours.load() <= 1.2,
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
            "as plain, ≤ 1.2x if its answers name their host",
            |ours, plain| {
                is_as_plain(ours, plain)
                    && (ours.load() <= 1.2 || ours.drill.naming != Naming::Requests)
            },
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
            "as plain, ≤ 1.2x",
            |ours, plain| is_as_plain(ours, plain) && ours.load() <= 1.2,
        ),
    ]
}

/// Faults that belong to the call, or strike at random, on a server that could take any load.
pub fn faults_of_calls() -> Vec<Scenario> {
    use Fault::{Lose, Refuse, Throttle};
    use Pattern::{FirstAttempts, Flapping, Random, Restart, Shard, UntilAge};
    let keeps = |name, drill| row(name, drill, "as plain", is_as_plain);
    let batch = |count| jobs(count, count, ALWAYS);
    let stream = |rate| Drill {
        traffic: Traffic::Service { rate, clients: 1, ends: seconds(120) },
        ..jobs(0, 0, ALWAYS)
    };
    let timed = policy!(STANDARD, timeout = "1s");
    let fails_once = |rate| stream(rate).failing(Refuse, FirstAttempts(1));
    let unnamed = Drill { naming: Naming::Nothing, ..fails_once(50.0) };
    vec![
        keeps("100 calls at once, each fails twice", batch(100).failing(Refuse, FirstAttempts(2))),
        keeps(
            "50 calls/s, each fails until it is 3 s old",
            stream(50.0).failing(Refuse, UntilAge(seconds(3))),
        ),
        keeps(
            "100 calls at once, each hangs twice, `timeout = \"1s\"`",
            batch(100).failing(Lose, FirstAttempts(2)).under(timed),
        ),
        keeps(
            "10 calls/s, a quarter hang, 6 s answers, `timeout = \"10s\"`",
            stream(10.0)
                .failing(Lose, Random)
                .hitting(0.25)
                .answering_in(6000)
                .under(policy!(STANDARD, timeout = "10s")),
        ),
        keeps(
            "1,000 calls at once, 30% get 429 whatever the load",
            batch(1000).failing(Throttle, Random).hitting(0.3),
        ),
        keeps("The same at 50 calls/s", stream(50.0).failing(Throttle, Random).hitting(0.3)),
        keeps(
            "50 calls/s, 75% always fail and the rest fail once",
            fails_once(50.0).dooming(0.75, Doom::BadJob),
        ),
        row(
            "The same with 90%, which may count as down",
            fails_once(50.0).dooming(0.9, Doom::BadJob),
            "≥ 50%",
            |ours, _| ours.successes() >= 50.0,
        ),
        keeps(
            "200 consumers, `max = unlimited, deadline = none`, down for 70 minutes",
            jobs(200, 200, 70 * 60).under(policy!(max = unlimited, deadline = none)),
        ),
        keeps(
            "50 calls/s, 1.5 s answers, `timeout = \"1s\", timeout_growth = 1.3`",
            stream(50.0).hitting(0.0).answering_in(1500).under(policy!(
                STANDARD,
                timeout = "1s",
                timeout_growth = 1.3
            )),
        ),
        keeps(
            "50 calls/s, each fails three times, half with `max = 1, base = \"50ms\"`",
            Drill {
                second_policy: Some(policy!(STANDARD, max = 1, base = "50ms")),
                ..stream(50.0).failing(Refuse, FirstAttempts(3))
            },
        ),
        keeps(
            "Errors name no server, 99% go to a dead one and the rest fail once",
            unnamed.dooming(0.99, Doom::DeadHost),
        ),
        keeps("The same, but it hangs", unnamed.dooming(0.99, Doom::HungHost).under(timed)),
        keeps(
            "100 calls/s, one shard in three is down for 20 s",
            steady(100.0, 1, 20).failing(Refuse, Shard).hitting(0.33),
        ),
        keeps(
            "50 calls/s, down for 12 s in every 24",
            stream(50.0).failing(Refuse, Flapping(seconds(12))),
        ),
        keeps(
            "50 calls/s, down for 30 s, and then each fails twice",
            steady(50.0, 1, 30).failing(Refuse, Restart(2)),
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
            "as many as plain, ≤ 1.15x, ≤ 60 s",
            |ours, plain| {
                ours.successes() >= plain.successes()
                    && ours.load() <= 1.15
                    && ours.finished() <= 60.0
            },
        ),
        row(
            "40 workers, 600 jobs, 3/s",
            batch(40, 600, each_second(3.0)),
            "≥ 98%, ≤ 2.1x, ≤ 240 s",
            |ours, _| ours.successes() >= 98.0 && ours.load() <= 2.1 && ours.finished() <= 240.0,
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
            "100%, ≤ 240 s, no more load than plain",
            |ours, plain| {
                saves_all(ours) && ours.finished() <= 240.0 && ours.load() <= plain.load()
            },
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
