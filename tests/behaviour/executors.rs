//! Everything that needs a timer, outside tokio and in real time.

use crate::support::{ms, reset, secs};
use futures_util::future::join_all;
use retry_runtime::{
    Interrupted, Limit, Retrier, Stop, attempt, policy, report, retry, retrying, within,
};
use smol::{Timer, block_on};
use std::future::pending;
use std::io;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Instant;

/// Fails until attempt `good`, or hangs until then.
#[retry(base = "20ms", jitter = none, timeout = "200ms", idempotent)]
async fn work(good: u32, hangs: bool) -> io::Result<u32> {
    smol::future::yield_now().await;
    match attempt().unwrap().number {
        number if number >= good => Ok(number),
        _ if hangs => pending().await,
        _ => Err(reset()),
    }
}

#[test]
fn a_call_waits_and_is_cut_no_earlier_than_it_says() {
    for (good, hangs, least) in [(1, false, 0), (3, false, 60), (2, true, 220)] {
        let started = Instant::now();
        assert_eq!(block_on(smol::spawn(work(good, hangs))).unwrap(), good);
        assert!(started.elapsed() >= ms(least));
    }
}

#[test]
fn within_and_the_deadline_end_a_call_and_its_hook() {
    let error = block_on(within(ms(30), work(9, true))).unwrap_err();
    assert_eq!(Interrupted::find(&error).unwrap().limit(), Limit::Deadline);
    let call = retrying!(
        base = "1ms",
        deadline = "300ms",
        on_retry = |_, _| pending::<()>(),
        idempotent,
        async || Err::<(), _>(reset())
    );
    assert_eq!(block_on(report(call)).1.stop(), Some(Stop::Deadline));
}

#[test]
fn a_signal_ends_the_longest_wait() {
    let call = retrying!(
        base = "100years",
        cap = "100years",
        deadline = none,
        stop_on = Timer::after(ms(20)),
        idempotent,
        async || Err::<(), _>(reset())
    );
    assert_eq!(block_on(report(call)).1.stop(), Some(Stop::Signal));
}

#[test]
fn the_budget_lets_a_crowd_through() {
    assert!(
        block_on(join_all((0..300).map(|_| smol::spawn(work(2, false))))).iter().all(Result::is_ok)
    );
}

#[test]
fn a_backup_wins_and_a_retrier_waits() {
    #[retry(hedge = "5ms", idempotent)]
    async fn first_hangs(runs: &AtomicU32) -> io::Result<()> {
        if runs.fetch_add(1, Relaxed) == 0 { pending().await } else { Ok(()) }
    }
    let (result, report) = block_on(report(within(secs(30), first_hangs(&AtomicU32::new(0)))));
    assert!(result.is_ok() && report.backups() == [true]);

    let (started, mut retrier) =
        (Instant::now(), Retrier::new("feed", policy!(base = "20ms", jitter = none)));
    assert_eq!(block_on(retrier.failed(&reset())), Ok(()));
    assert!(started.elapsed() >= ms(20));
}
