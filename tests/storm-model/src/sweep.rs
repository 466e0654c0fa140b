//! Random programs against a server with room, where the budget must never be worse than plain backoff.

use crate::scenarios::jobs;
use crate::{Doom, Drill, Fault, Strategy, Traffic};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use retry_runtime::Policy;
use std::time::Duration;

/// How much longer than with plain backoff a job, or a call that can't succeed, may take.
const SLOWEST: f64 = 1.5;
/// Two runs differ by chance, but rarely by more than this many standard deviations.
const CHANCE: f64 = 2.0;

#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "small counts")]
pub fn program(seed: u64) -> Drill {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    let size = |rng: &mut Xoshiro256PlusPlus, low: f64, high: f64| {
        rng.random_range(low.ln()..=high.ln()).exp()
    };
    let span = |rng: &mut _, low, high| Duration::from_secs_f64(size(rng, low, high));

    let mut drill = Drill { seed, is_observed: rng.random(), ..jobs(0, 0, 0) };
    let server = &mut drill.server;
    (server.answer, server.spread) = (span(rng, 0.005, 12.0), rng.random_range(1.0..=2.0));
    server.lasts = span(rng, 1.0, 45.0);
    let deadline = span(rng, 60.0, 300.0);
    let timeout =
        rng.random::<bool>().then(|| server.answer.mul_f64(size(rng, 3.0, 10.0)).min(deadline));
    let policy = Policy::builder().max(rng.random_range(2..=8)).base(span(rng, 0.05, 2.0));
    drill.policy = policy.deadline(deadline).timeout(timeout).build().expect("it is possible");
    drill.traffic = if rng.random() {
        server.starts = 2 * server.answer;
        Traffic::Service { rate: size(rng, 1.0, 150.0), clients: 1, ends: 2 * server.fault_ends() }
    } else {
        let (workers, each) = (size(rng, 4.0, 600.0) as u32, rng.random_range(1..=8));
        server.starts = server.answer * rng.random_range(0..each);
        Traffic::Jobs { workers, jobs: workers * each }
    };
    match rng.random_range(0..8) {
        0 | 1 => {}
        2 => server.fault = Fault::Hang,
        3 => server.fault = Fault::Lose,
        4 | 5 => server.share = size(rng, 0.05, 0.6),
        doom => {
            server.share = 0.0;
            drill.doomed =
                (size(rng, 0.05, 0.5), if doom == 6 { Doom::DeadHost } else { Doom::BadJob });
        }
    }
    drill
}

/// How the budget is worse than plain backoff for this program, if it is.
pub fn complaint(drill: Drill) -> Option<String> {
    let (ours, plain) = (drill.run_with(Strategy::Budget), drill.run_with(Strategy::Plain));
    let (mut lost, mut saved, mut hopeless) = (0.0_f64, 0.0_f64, [Duration::ZERO; 2]);
    for (ours, plain) in ours.calls.iter().zip(&plain.calls) {
        match (ours.is_ok, plain.is_ok) {
            (false, true) => lost += 1.0,
            (true, false) => saved += 1.0,
            (false, false) => hopeless = [hopeless[0] + ours.took, hopeless[1] + plain.took],
            (true, true) => {}
        }
    }
    let slowdown = match drill.traffic {
        // Calls that plain backoff drops are work too, whose time is no delay.
        Traffic::Jobs { workers, .. } => {
            let rounds = (saved / f64::from(workers)).ceil();
            (ours.finished() - rounds * drill.server.answer.as_secs_f64() * drill.server.spread)
                / plain.finished()
        }
        Traffic::Service { .. } => 1.0,
    };
    if lost - saved > CHANCE * (lost + saved).sqrt() {
        Some(format!("it loses {lost} calls and saves {saved}, of {}", ours.calls.len()))
    } else if hopeless[0] > hopeless[1].mul_f64(SLOWEST) {
        Some(format!(
            "hopeless calls take {:.2} times as long",
            hopeless[0].div_duration_f64(hopeless[1])
        ))
    } else if slowdown > SLOWEST {
        Some(format!("the job takes {slowdown:.2} times as long"))
    } else {
        None
    }
}
