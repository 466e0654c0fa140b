//! Allocations. One test has the process to itself, since the allocator counts for all threads.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use retry_runtime::{Breaker, Budget, Classify, Failure, retry};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use std::alloc::System;
use std::io;
use std::time::Duration;
use tokio::runtime::Builder;
use tokio::task::{JoinSet, yield_now};
use tokio::time::timeout;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;
static BUDGET: Budget = Budget::new();
static BREAKER: Breaker = Breaker::new(12, Duration::from_millis(1));

#[retry(base = "1ms", timeout = "4ms", deadline = "15ms", budget = BUDGET, breaker = BREAKER, key = id)]
async fn inner(id: u64, rng: &mut Xoshiro256PlusPlus) -> io::Result<()> {
    yield_now().await;
    match rng.random_range(0..10) {
        0 => std::future::pending().await,
        1..7 => Err(io::Error::new(io::ErrorKind::ConnectionReset, idempotency_key.to_string())),
        _ => Ok(()),
    }
}

#[retry(base = "1ms", timeout = "10ms", deadline = "30ms", idempotent)]
async fn outer(id: u64, rng: &mut Xoshiro256PlusPlus) -> io::Result<()> {
    inner(id, rng).await
}

/// 5,000 nested calls, of which a third are dropped. Gives the bytes that are in use afterwards.
async fn round(number: u64) -> usize {
    let worker = |worker| async move {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(number * 1000 + worker);
        for id in 0..10 {
            let patience = Duration::from_micros(rng.random_range(0..10_000));
            if rng.random_ratio(1, 3) {
                let _ = timeout(patience, outer(id, &mut rng)).await;
            } else {
                let _ = outer(id, &mut rng).await;
            }
        }
    };
    let workers = (0..500).map(worker).collect::<JoinSet<_>>().join_all();
    timeout(Duration::from_secs(50), workers).await.expect("a call hangs");
    bytes_in_use()
}

fn bytes_in_use() -> usize {
    let stats = ALLOCATOR.stats();
    stats.bytes_allocated.saturating_sub(stats.bytes_deallocated)
}

/// Many hosts, and a runtime for each batch of them.
fn a_crawl_leaves_nothing_behind() {
    #[derive(Classify)]
    struct Dead(Failure);
    #[retry(max = 1, on_interrupt = |cut| Dead(cut.failure()), idempotent)]
    async fn fetch(host: u32) -> Result<(), Dead> {
        Err(Dead(Failure::new(true).with_origin(&host.to_string())))
    }
    let crawl = |hosts: std::ops::Range<u32>| {
        let runtime =
            Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        runtime.block_on(async { hosts.map(fetch).collect::<JoinSet<_>>().join_all().await });
    };
    let measure = move || {
        crawl(0..1);
        let before = bytes_in_use();
        crawl(0..30_000);
        (0..1000).for_each(|host| crawl(host..host + 1));
        assert!(bytes_in_use() < before + 4096, "{before} bytes grew to {}", bytes_in_use());
    };
    std::thread::spawn(measure).join().unwrap();
}

async fn endless_calls_hold_constant_memory() {
    #[retry(max = unlimited, deadline = none, backoff = none, until = |&left| left == 0, idempotent)]
    async fn poll(left: &mut u32, peak: &mut usize) -> io::Result<u32> {
        (*left, *peak) = (*left - 1, bytes_in_use().max(*peak));
        if *left % 3 == 1 { Err(io::ErrorKind::TimedOut.into()) } else { Ok(*left) }
    }
    let (before, mut peak) = (bytes_in_use(), 0);
    assert_eq!(poll(&mut 100_000, &mut peak).await.unwrap(), 0);
    assert!(peak < before + 16 * 1024, "{before} bytes grew to {peak}");
}

async fn success_allocates_nothing() {
    #[retry(timeout = "10s", budget = BUDGET, breaker = BREAKER, idempotent)]
    async fn succeed(name: String) -> io::Result<usize> {
        yield_now().await;
        Ok(String::len(&name))
    }
    let allocations = async || {
        let (name, before) = ("ada".to_owned(), ALLOCATOR.stats().allocations);
        succeed(name).await.unwrap();
        ALLOCATOR.stats().allocations - before
    };
    // The first call makes the function's name, and the test harness may allocate at any time.
    let counts = [allocations().await, allocations().await, allocations().await];
    assert!(counts.contains(&0), "{counts:?}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn memory_stays_flat_under_random_cancellation() {
    // With `metrics`, every attempt makes its labels.
    if !cfg!(feature = "metrics") {
        success_allocates_nothing().await;
    }
    a_crawl_leaves_nothing_behind();
    endless_calls_hold_constant_memory().await;
    let warm = round(0).await;
    for number in 1..20 {
        let in_use = round(number).await;
        assert!(in_use < warm + 64 * 1024, "round {number}: {warm} bytes grew to {in_use}");
    }
}
