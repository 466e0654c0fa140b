//! Each part of the budget by itself. Times are in milliseconds, and an attempt is allowed 1,000.

mod gate;
mod health;
mod lanes;
mod pace;
mod patience;
mod window;

use super::{Lane, Sample, Setback};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn at(millis: u64) -> Instant {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    *START + ms(millis)
}

fn retry(sent: u64, ended: u64) -> Sample {
    Sample { sent: at(sent), ended: at(ended), limit: ms(1000), is_retry: true }
}

fn first(sent: u64, ended: u64) -> Sample {
    Sample { is_retry: false, ..retry(sent, ended) }
}

fn setback(sample: Sample) -> Setback {
    Setback {
        lane: Lane { clock: 0, origin: None, is_throttled: false },
        sample,
        is_timeout: false,
        was_withheld: false,
        asked: None,
        cap: ms(30_000),
        is_unobserved: false,
    }
}

#[track_caller]
fn assert_near(actual: f64, expected: f64) {
    assert!((actual - expected).abs() < 1e-6, "{actual} is not {expected}");
}
