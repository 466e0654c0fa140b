//! The budget, call by call. The storm example tests it under traffic.

use crate::support::Does::{Fail, Hang, Succeed, SucceedAfter};
use crate::support::{Script, logged, ms, reset, secs};
use futures_util::FutureExt;
use futures_util::future::join_all;
use retry_runtime::{Budget, Interrupted, Limit, Policy, Stop, attempt, policy, report, retry};
use std::io;
use std::time::Duration;
use tokio::time::{Instant, sleep, timeout};

/// One retry each, so that the number of runs shows how many the budget let through.
const ONCE: Policy = policy!(max = 1, jitter = none);

#[retry(policy = policy, budget = budget, idempotent)]
async fn call(policy: Policy, budget: &Budget, script: &Script) -> io::Result<()> {
    script.run().await
}

/// The retries that 100 failing calls make just after their backoff.
async fn burst<F: Future>(call: impl Fn(&'static Script) -> F) -> usize {
    let script = Box::leak(Box::new(Script::new([Fail])));
    let _ = timeout(ms(1010), join_all((0..100).map(|_| call(script)))).await;
    script.runs() - 100
}

#[tokio::test(start_paused = true)]
async fn each_function_has_one_unless_it_is_shared_or_none() {
    #[retry(policy = ONCE, idempotent)]
    async fn first(script: &Script) -> io::Result<()> {
        script.run().await
    }
    #[retry(policy = ONCE, idempotent)]
    async fn second(script: &Script) -> io::Result<()> {
        script.run().await
    }
    #[retry(policy = ONCE, budget = none, idempotent)]
    async fn unlimited(script: &Script) -> io::Result<()> {
        script.run().await
    }
    assert_eq!(tokio::join!(burst(first), burst(second), burst(unlimited)), (10, 10, 100));
    let budget = Budget::new();
    let clone = budget.clone();
    let shared = tokio::join!(
        burst(|script| call(ONCE, &budget, script)),
        burst(|script| call(ONCE, &clone, script))
    );
    assert_eq!(shared.0 + shared.1, 10);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_gives_up_waiting_returns_its_own_error() {
    let (budget, script) = (Budget::new(), Script::new([Fail]));
    let (results, logs) = logged(join_all((0..200).map(|_| call(ONCE, &budget, &script)))).await;
    assert!(
        results
            .iter()
            .all(|result| result.as_ref().unwrap_err().kind() == io::ErrorKind::ConnectionReset)
    );
    let stopped: Vec<_> = logs.iter().filter(|event| event["stop"] == "budget").collect();
    assert_eq!(stopped.len(), 400 - script.runs());
    assert!(
        (60..75).contains(&(script.runs() - 200)),
        "10 tokens and then one a second: {}",
        script.runs()
    );
    assert!(
        stopped
            .iter()
            .all(|event| event["level"] == "ERROR" && event["error"] == "connection reset")
    );
    assert_eq!(script.elapsed(), secs(57));
}

#[tokio::test(start_paused = true)]
async fn without_an_error_to_return_it_names_the_limit() {
    #[retry(policy = ONCE, idempotent)]
    async fn not_send() -> Result<(), Box<dyn std::error::Error>> {
        Err(reset().into())
    }
    let error = join_all((0..200).map(|_| not_send())).await.remove(150).unwrap_err();
    let interrupted = Interrupted::find(&*error).unwrap();
    assert_eq!(
        (interrupted.limit(), interrupted.last_failure()),
        (Limit::Budget, Some("connection reset"))
    );

    let (budget, script) = (Budget::new(), Script::new([Hang]));
    let calls = (0..200).map(|_| report(call(policy!(ONCE, timeout = "1s"), &budget, &script)));
    let (result, report) = join_all(calls).await.remove(150);
    assert_eq!(
        (result.unwrap_err().kind(), report.stop()),
        (io::ErrorKind::TimedOut, Some(Stop::Budget))
    );
}

#[tokio::test(start_paused = true)]
async fn without_a_deadline_a_waiter_gives_up_after_an_hour() {
    let (budget, script) = (Budget::new(), Script::new([Fail]));
    let calls = (0..4000).map(|_| call(policy!(ONCE, deadline = none), &budget, &script));
    join_all(calls).await;
    assert_eq!(script.elapsed(), secs(3601));
}

#[tokio::test(start_paused = true)]
async fn waiters_do_not_pile_up_while_new_calls_keep_failing() {
    #[retry(idempotent)]
    async fn outer(budget: &Budget, script: &Script) -> io::Result<()> {
        call(ONCE, budget, script).await
    }
    let (budget, script) = (&Budget::new(), &Script::new([Fail]));
    let arrive = |index: u64| async move {
        sleep(ms(50 * index)).await;
        let started = Instant::now();
        (report(outer(budget, script)).await.1.stop(), started.elapsed())
    };
    let (stop, took) = join_all((0..800).map(arrive)).await[200];
    assert_eq!(stop, Some(Stop::Budget));
    assert!((secs(11)..=secs(16)).contains(&took), "{took:?}");
}

#[tokio::test(start_paused = true)]
async fn it_holds_up_no_first_attempt_and_no_polling() {
    #[retry(budget = budget, until = |&number| number == 3, jitter = none, idempotent)]
    async fn poll(budget: &Budget) -> io::Result<u32> {
        Ok(attempt().unwrap().number)
    }
    let (budget, dead) = (Budget::new(), Script::new([Fail]));
    let others = async {
        sleep(secs(5)).await;
        assert!(call(ONCE, &budget, &Script::new([Succeed])).now_or_never().unwrap().is_ok());
        join_all((0..50).map(|_| poll(&budget))).await;
        assert_eq!(dead.elapsed(), secs(8));
    };
    tokio::join!(join_all((0..500).map(|_| call(ONCE, &budget, &dead))), others);
}

#[tokio::test(start_paused = true)]
async fn dropped_waiters_leave_nothing_behind() {
    let budget = Budget::new();
    for _ in 0..3 {
        assert_eq!(burst(|script| call(ONCE, &budget, script)).await, 10);
    }
    assert_eq!(tokio::runtime::Handle::current().metrics().num_alive_tasks(), 0);
}

#[tokio::test(start_paused = true)]
async fn waiters_that_are_never_polled_again_do_not_block_the_line() {
    let (budget, dead) = (Budget::new(), Script::new([Fail]));
    let mut forgotten = Box::pin(join_all((0..15).map(|_| call(ONCE, &budget, &dead))));
    assert!(timeout(ms(1010), &mut forgotten).await.is_err());
    assert!(call(ONCE, &budget, &Script::new([Fail, Succeed])).await.is_ok());
}

#[test]
fn runtimes_with_their_own_clocks_do_not_disturb_each_other() {
    static SHARED: Budget = Budget::new();
    let barrier = std::sync::Barrier::new(4);
    let test = |skew: u64| {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()
            .unwrap();
        runtime.block_on(async {
            sleep(secs(skew * 1000)).await;
            let all_are_waiting = async {
                sleep(ms(1005)).await;
                barrier.wait();
            };
            let mut retries = Vec::new();
            for _ in 0..3 {
                retries.push(burst(|script| call(ONCE, &SHARED, script)).await);
            }
            retries
                .push(tokio::join!(burst(|script| call(ONCE, &SHARED, script)), all_are_waiting).0);
            retries
        })
    };
    std::thread::scope(|scope| {
        for thread in [0, 1, 2, 3].map(|skew| scope.spawn(move || test(skew))) {
            assert_eq!(thread.join().unwrap(), [10; 4]);
        }
    });
}

#[tokio::test(start_paused = true)]
async fn a_batch_gets_through_a_blip_beside_light_steady_traffic() {
    #[retry(idempotent)]
    async fn request(back_at: Instant) -> io::Result<()> {
        let is_down = Instant::now() < back_at;
        sleep(ms(200)).await;
        if is_down { Err(reset()) } else { Ok(()) }
    }
    let back_at = Instant::now() + secs(2);
    let steady = (0..120).map(|index: u64| async move {
        sleep(ms(500 * index)).await;
        request(back_at).await
    });
    let (batch, steady) =
        tokio::join!(join_all((0..1000).map(|_| request(back_at))), join_all(steady));
    assert_eq!(batch.iter().chain(&steady).filter(|result| result.is_err()).count(), 0);
}

/// How many retries 20 answers that take `took` buy, after one attempt that fails as `first` does.
async fn retries_earned(took: Duration, limit: Duration, first: io::ErrorKind) -> usize {
    #[retry(policy = ONCE, budget = budget, idempotent)]
    async fn fails_slowly(budget: &Budget, kind: io::ErrorKind) -> io::Result<()> {
        sleep(secs(2)).await;
        Err(kind.into())
    }
    let (budget, dead) = (Budget::new(), Script::new([Fail]));
    let answer = Script::new([SucceedAfter(took)]);
    let policy = Policy::builder().timeout(limit).build().unwrap();
    let steady = async {
        // New calls that earn nothing, so that the budget sees no lull.
        loop {
            let _ = timeout(ms(50), call(ONCE, &budget, &Script::new([Hang]))).await;
        }
    };
    let measure = async {
        sleep(secs(4)).await;
        join_all((0..20).map(|_| call(policy, &budget, &answer))).await;
        let script = Script::new([Fail]);
        let _ = timeout(ms(1010), join_all((0..30).map(|_| call(ONCE, &budget, &script)))).await;
        script.runs() - 30
    };
    let waiters = join_all((0..40).map(|_| call(ONCE, &budget, &dead)));
    tokio::select! {
        earned = measure => earned,
        _ = async { tokio::join!(waiters, fails_slowly(&budget, first), steady) } => unreachable!(),
    }
}

#[tokio::test(start_paused = true)]
async fn answers_earn_less_as_they_near_a_limit() {
    use io::ErrorKind::{ConnectionReset, TimedOut};
    assert_eq!(retries_earned(ms(1200), secs(60), ConnectionReset).await, 10);
    assert_eq!(retries_earned(ms(1200), secs(2), ConnectionReset).await, 5);
    // A timeout of the body's own shows its limit, unless answers take longer than that.
    assert_eq!(retries_earned(ms(1200), secs(60), TimedOut).await, 5);
    assert_eq!(retries_earned(secs(2), secs(60), TimedOut).await, 10);
}

#[tokio::test(start_paused = true)]
async fn a_poll_that_failed_once_is_not_held_up_afterwards() {
    #[retry(budget = budget, until = |&number| number == 4, jitter = none, idempotent)]
    async fn poll(budget: &Budget) -> io::Result<u32> {
        Some(attempt().unwrap().number).filter(|&number| number > 1).ok_or_else(reset)
    }
    let (budget, dead) = (Budget::new(), Script::new([Fail]));
    let others = async {
        sleep(ms(1500)).await;
        join_all((0..500).map(|_| call(ONCE, &budget, &dead))).await
    };
    let (took, _) = tokio::join!(poll(&budget).map(|_| dead.elapsed()), others);
    assert_eq!(took, secs(7));
}
