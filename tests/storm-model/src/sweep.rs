//! Random programs against a server with room, where the budget must keep its promise.

use crate::scenarios::jobs;
use crate::{Doom, Drill, Fault, Naming, Pattern, Results, Strategy, Traffic};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use retry_runtime::Policy;
use std::time::Duration;

/// The promise: the share of plain backoff's successes that may be lost, and how much longer a job,
/// or a call that can't succeed, may take.
const MOST_LOST: f64 = 0.02;
const SLOWEST: f64 = 1.5;
const EXTRA_SECONDS: f64 = 10.0;
/// Two runs differ by chance, but rarely by more than this many standard deviations.
const CHANCE: f64 = 2.0;

type Rng = Xoshiro256PlusPlus;

/// Each order of magnitude is as likely as the next.
fn size(rng: &mut Rng, low: f64, high: f64) -> f64 {
    rng.random_range(low.ln()..=high.ln()).exp()
}

fn span(rng: &mut Rng, low: f64, high: f64) -> Duration {
    Duration::from_secs_f64(size(rng, low, high))
}

fn policy(rng: &mut Rng, answer: Duration) -> Policy {
    let deadline = span(rng, 60.0, 300.0);
    let (answers, growth) = match rng.random_range(0..8) {
        0..4 => (None, 1.0),
        4..7 => (Some(size(rng, 2.2, 10.0)), 1.0),
        _ => (Some(size(rng, 0.5, 2.0)), size(rng, 1.3, 3.0)),
    };
    let timeout = answers.map(|answers| answer.mul_f64(answers).min(deadline));
    let policy = Policy::builder().max(rng.random_range(2..=8)).base(span(rng, 0.05, 2.0));
    let policy = policy.deadline(deadline).timeout(timeout).timeout_growth(growth);
    policy.build().expect("it is possible")
}

#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "small counts")]
pub fn program(seed: u64) -> Drill {
    let rng = &mut Rng::seed_from_u64(seed);
    let naming = [Naming::Requests, Naming::Errors, Naming::Nothing][rng.random_range(0..3)];
    let mut drill = Drill { naming, seed, ..jobs(0, 0, 0) };
    let server = &mut drill.server;
    server.answer = span(rng, 0.005, 12.0);
    server.spread = rng.random_range(1.0..=2.0);
    server.lasts = span(rng, 1.0, 45.0);
    drill.policy = policy(rng, server.answer);
    drill.second_policy = rng.random_bool(0.15).then(|| policy(rng, server.answer));
    drill.traffic = if rng.random() {
        server.starts = 2 * server.answer;
        Traffic::Service { rate: size(rng, 1.0, 150.0), clients: 1, ends: 2 * server.fault_ends() }
    } else {
        let (workers, each) = (size(rng, 4.0, 600.0) as u32, rng.random_range(1..=8));
        server.starts = server.answer * rng.random_range(0..each);
        Traffic::Jobs { workers, jobs: workers * each }
    };

    let faults = [Fault::Refuse, Fault::Refuse, Fault::Lose, Fault::Throttle];
    server.fault = faults[rng.random_range(0..faults.len())];
    let some_or_all = if rng.random() { size(rng, 0.1, 1.0) } else { 1.0 };
    (server.pattern, server.share) = match rng.random_range(0..9) {
        0 => (Pattern::Random, 1.0),
        1 => {
            server.fault = Fault::Hang;
            (Pattern::Random, 1.0)
        }
        2 | 3 => (Pattern::Random, size(rng, 0.05, 0.6)),
        4 => (Pattern::FirstAttempts(rng.random_range(1..=4)), some_or_all),
        5 => (Pattern::UntilAge(span(rng, 0.2, 20.0)), some_or_all),
        6 => (Pattern::Shard, size(rng, 0.1, 0.8)),
        7 => (Pattern::Flapping(span(rng, 0.2, 10.0)), 1.0),
        _ => (Pattern::Restart(rng.random_range(1..=3)), 1.0),
    };
    if rng.random_bool(0.3) {
        let doom = [Doom::DeadHost, Doom::HungHost, Doom::BadJob][rng.random_range(0..3)];
        drill.doomed = (size(rng, 0.05, 0.8), doom);
    }
    drill
}

/// How the budget breaks its promise for this program, if it does.
pub fn complaint(drill: Drill) -> Option<String> {
    breach(&drill.run_with(Strategy::Budget), &drill.run_with(Strategy::Plain))
}

pub fn breach(ours: &Results, plain: &Results) -> Option<String> {
    let (mut lost, mut gained, mut kept, mut hopeless) = (0.0_f64, 0.0_f64, 0.0_f64, 0.0_f64);
    let (mut our_hopeless_time, mut plain_hopeless_time) = (0.0, 0.0);
    for (ours, plain) in ours.calls.iter().zip(&plain.calls) {
        match (ours.is_ok, plain.is_ok) {
            (false, true) => lost += 1.0,
            (true, false) => gained += 1.0,
            (true, true) => kept += f64::from(plain.requests > 1),
            (false, false) => {
                hopeless += 1.0;
                our_hopeless_time += ours.took.as_secs_f64();
                plain_hopeless_time += plain.took.as_secs_f64();
            }
        }
    }
    if lost - gained > MOST_LOST * (kept + lost) + CHANCE * (lost + gained).sqrt() {
        return Some(format!("it loses {lost} calls and gains {gained}, of {}", kept + lost));
    }
    if our_hopeless_time > SLOWEST * plain_hopeless_time + EXTRA_SECONDS * hopeless {
        let (ours, plain) = (our_hopeless_time / hopeless, plain_hopeless_time / hopeless);
        return Some(format!("hopeless calls take {ours:.1} s, against {plain:.1} s"));
    }
    let Drill { traffic: Traffic::Jobs { workers, .. }, server, .. } = ours.drill else {
        return None;
    };
    // Calls that plain backoff drops are work too, whose time is no delay.
    let more_work =
        (gained / f64::from(workers)).ceil() * server.answer.as_secs_f64() * server.spread;
    let (ours, plain) = (ours.finished() - more_work, plain.finished());
    (ours > SLOWEST * plain + EXTRA_SECONDS)
        .then(|| format!("the job takes {ours:.1} s, against {plain:.1} s"))
}
