//! Allocations. One test has the process to itself, since the allocator counts for all threads.

mod soak;

use retry_runtime::{Breaker, Budget, Classify, Failure, retry, retrying};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use std::alloc::System;
use std::io;
use std::time::Duration;
use tokio::runtime::Builder;
use tokio::task::{JoinSet, yield_now};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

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

/// The fewest of three calls, since the first makes the function's name, and the test harness may
/// allocate at any time.
async fn allocations(call: impl AsyncFn(String) -> io::Result<usize>) -> usize {
    let mut fewest = usize::MAX;
    for _ in 0..3 {
        let (name, before) = ("ada".to_owned(), ALLOCATOR.stats().allocations);
        assert_eq!(call(name).await.unwrap(), 3);
        fewest = fewest.min(ALLOCATOR.stats().allocations - before);
    }
    fewest
}

async fn success_allocates_only_what_the_manual_says() {
    static BUDGET: Budget = Budget::new();
    static BREAKER: Breaker = Breaker::new(1, Duration::from_secs(1));
    #[retry(timeout = "10s", budget = BUDGET, breaker = BREAKER, idempotent)]
    async fn borrowed(name: &str) -> io::Result<usize> {
        yield_now().await;
        Ok(name.len())
    }
    #[retry(idempotent)]
    async fn nested(name: String) -> io::Result<usize> {
        borrowed(&name).await
    }
    #[retry(idempotent)]
    fn blocking(name: &str) -> io::Result<usize> {
        Ok(name.len())
    }
    #[retry(idempotent)]
    async fn cloned(name: String) -> io::Result<usize> {
        Ok(name.len())
    }
    #[retry(key = name)]
    async fn keyed(name: &str) -> io::Result<usize> {
        Ok(idempotency_key.as_str().len())
    }
    let block = async |name: String| retrying!(idempotent, async || borrowed(&name).await).await;
    assert_eq!(allocations(async |name| borrowed(&name).await).await, 0);
    assert_eq!(allocations(nested).await, 0);
    assert_eq!(allocations(block).await, 0);
    assert_eq!(allocations(async |name| blocking(&name)).await, 0);
    assert_eq!(allocations(cloned).await, 1);
    assert_eq!(allocations(async |name| keyed(&name).await).await, 3);
}

async fn observing_a_get_allocates_nothing() {
    async fn plain(http: &reqwest::Client, url: &str) -> reqwest::Result<usize> {
        Ok(http.get(url).send().await?.error_for_status()?.bytes().await?.len())
    }
    #[retry(idempotent)]
    async fn observed(http: &reqwest::Client, url: &str) -> reqwest::Result<usize> {
        Ok(http.get(url).send().await?.error_for_status()?.bytes().await?.len())
    }
    let (server, http) = (flaky::Server::start().await, flaky::client());
    let url = server.script("/", [flaky::Step::ok("ada")]);
    let (mut without, mut with) = (usize::MAX, usize::MAX);
    // The fewest of many, since buffers and the server's notes grow now and then.
    for _ in 0..20 {
        without = without
            .min(allocations(async |_| plain(&http, &url).await.map_err(io::Error::other)).await);
        with = with.min(
            allocations(async |_| observed(&http, &url).await.map_err(io::Error::other)).await,
        );
    }
    assert_eq!(with, without);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn memory_is_spared_and_stays_flat() {
    success_allocates_only_what_the_manual_says().await;
    let on_one_thread = Builder::new_current_thread().enable_all().build().unwrap();
    std::thread::spawn(move || on_one_thread.block_on(observing_a_get_allocates_nothing()))
        .join()
        .unwrap();
    a_crawl_leaves_nothing_behind();
    endless_calls_hold_constant_memory().await;
    soak::every_form().await;
}
