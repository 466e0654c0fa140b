//! What a retry loop adds to a blocking call that succeeds.

use crate::contenders::DEADLINE;
use crate::measure::median;
use backon::{BlockingRetryable, ExponentialBuilder};
use retry_runtime::{retry, retrying};
use std::hint::black_box;
use std::io;
use std::time::Instant;

const CALLS: u32 = 100_000;

fn work<const BYTES: usize>() -> io::Result<[u8; BYTES]> {
    black_box(Ok([7; BYTES]))
}

#[retry(idempotent)]
fn function<const BYTES: usize>() -> io::Result<[u8; BYTES]> {
    work()
}

fn block<const BYTES: usize>() -> io::Result<[u8; BYTES]> {
    retrying!(idempotent, || work::<BYTES>())
}

/// The least that a loop with a deadline and a budget must do: read the clock, and say how it went.
fn floor<const BYTES: usize>() -> io::Result<[u8; BYTES]> {
    let started = Instant::now();
    let result = work();
    black_box((started, result.is_ok()));
    result
}

fn backon<const BYTES: usize>() -> io::Result<[u8; BYTES]> {
    work.retry(ExponentialBuilder::new()).call()
}

fn backon_with_deadline<const BYTES: usize>() -> io::Result<[u8; BYTES]> {
    let started = Instant::now();
    work.retry(ExponentialBuilder::new()).when(|_| started.elapsed() < DEADLINE).call()
}

fn row<const BYTES: usize>() {
    let calls = [work::<BYTES>, floor, function, block, backon_with_deadline, backon];
    let mut samples = calls.map(|_| Vec::new());
    for _ in 0..41 {
        for (call, samples) in calls.iter().zip(&mut samples) {
            let started = Instant::now();
            (0..CALLS).for_each(|_| assert!(black_box(&call()).is_ok()));
            samples.push(started.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS));
        }
    }
    let times = samples.map(median);
    let [_, floor, function, block, peer, unlimited] = times.map(|time| time - times[0]);
    println!(
        "| A result of {BYTES} bytes | {floor:.0} | {function:.0} | {block:.0} | {peer:.0} | {unlimited:.0} | {:.2} |",
        function / peer
    );
}

pub fn run() {
    println!(
        "| Added to the bare call, ns | floor | `#[retry]` | `retrying!` | backon with a deadline | backon without | Share |\n|---|---|---|---|---|---|---|"
    );
    row::<8>();
    row::<4096>();
}
