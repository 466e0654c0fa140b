//! The budget, call by call. `tests/storms.rs` tests it under traffic.

use crate::support::Does::{Fail, Hang, Succeed};
use crate::support::{Script, get, logged, ms, reset, secs};
use flaky::{Server, Step};
use futures_util::FutureExt;
use futures_util::future::join_all;
use retry_runtime::{
    Budget, Classify, Failure, Interrupted, Limit, Policy, Stop, Verdict, attempt, policy, report,
    retry,
};
use std::io;
use std::time::Duration;
use tokio::time::{Instant, sleep, timeout};

const STEADY: Policy = policy!(jitter = none);

/// Names the server of a script's failures, as a client's errors do.
#[expect(clippy::needless_pass_by_value, reason = "for `map_err`")]
fn named(error: io::Error) -> io::Error {
    #[derive(Debug, thiserror::Error, Classify)]
    #[error("connection reset")]
    struct Reset(Failure);
    io::Error::new(error.kind(), Reset(error.failure().with_origin("api.test")))
}

#[retry(policy = policy, budget = budget, idempotent)]
async fn call(policy: Policy, budget: &Budget, script: &Script) -> io::Result<()> {
    script.run().await.map_err(named)
}

/// The retries that 100 failing calls make just after their first backoff.
async fn burst<F: Future>(call: impl Fn(&'static Script) -> F) -> usize {
    let script = Box::leak(Box::new(Script::new([Fail])));
    let _ = timeout(ms(1010), join_all((0..100).map(|_| call(script)))).await;
    script.runs() - 100
}

/// Whether one budget held them back, after enough had failed to find the server down.
fn is_one_streak(retries: usize) -> bool {
    (10..40).contains(&retries)
}

#[tokio::test(start_paused = true)]
async fn each_function_has_one_unless_it_is_shared_or_none() {
    #[retry(policy = STEADY, idempotent)]
    async fn first(script: &Script) -> io::Result<()> {
        script.run().await.map_err(named)
    }
    #[retry(policy = STEADY, idempotent)]
    async fn second(script: &Script) -> io::Result<()> {
        script.run().await.map_err(named)
    }
    #[retry(policy = STEADY, budget = none, idempotent)]
    async fn unlimited(script: &Script) -> io::Result<()> {
        script.run().await.map_err(named)
    }
    let retries = tokio::join!(burst(first), burst(second), burst(unlimited));
    assert!(
        is_one_streak(retries.0) && is_one_streak(retries.1) && retries.2 == 100,
        "{retries:?}"
    );
    let budget = Budget::new();
    let clone = budget.clone();
    let shared = tokio::join!(
        burst(|script| call(STEADY, &budget, script)),
        burst(|script| call(STEADY, &clone, script))
    );
    assert!(is_one_streak(shared.0 + shared.1), "{shared:?}");
}

#[tokio::test(start_paused = true)]
async fn a_call_gives_up_with_its_own_error_about_when_plain_backoff_would() {
    for policy in [STEADY, policy!(STEADY, deadline = none)] {
        let (budget, script) = (Budget::new(), Script::new([Fail]));
        let (results, logs) =
            logged(join_all((0..500).map(|_| call(policy, &budget, &script)))).await;
        assert!(results.iter().all(|result| result.as_ref().unwrap_err().kind() == io::ErrorKind::ConnectionReset));
        let stopped: Vec<_> = logs.iter().filter(|event| event["stop"] == "budget").collect();
        assert!(stopped.len() > 450 && script.runs() < 600, "{} {}", stopped.len(), script.runs());
        assert!(
            stopped
                .iter()
                .all(|event| event["level"] == "ERROR" && event["error"] == "connection reset")
        );
        assert!((secs(15)..=secs(32)).contains(&script.elapsed()), "{:?}", script.elapsed());
    }
}

#[tokio::test(start_paused = true)]
async fn without_an_error_to_return_it_names_the_limit() {
    #[retry(policy = STEADY, idempotent)]
    async fn not_send() -> Result<(), Box<dyn std::error::Error>> {
        Err(named(reset()).into())
    }
    let error = join_all((0..200).map(|_| not_send())).await.remove(150).unwrap_err();
    let interrupted = Interrupted::find(&*error).unwrap();
    assert_eq!(
        (interrupted.limit(), interrupted.last_failure()),
        (Limit::Budget, Some("connection reset"))
    );

    let (budget, script) = (Budget::new(), Script::new([Hang]));
    let calls = (0..200).map(|_| report(call(policy!(STEADY, timeout = "1s"), &budget, &script)));
    let (result, report) = join_all(calls).await.remove(150);
    assert_eq!(
        (result.unwrap_err().kind(), report.stop()),
        (io::ErrorKind::TimedOut, Some(Stop::Budget))
    );
}

#[tokio::test(start_paused = true)]
async fn retries_that_were_withheld_count_against_the_enclosing_call() {
    #[retry(idempotent)]
    async fn outer(budget: &Budget, script: &Script) -> io::Result<()> {
        call(STEADY, budget, script).await
    }
    let (budget, script) = (&Budget::new(), &Script::new([Fail]));
    let arrive = |index: u64| async move {
        sleep(ms(50 * index)).await;
        let started = Instant::now();
        (report(outer(budget, script)).await.1.stop(), started.elapsed())
    };
    let (stop, took) = join_all((0..800).map(arrive)).await[200];
    assert_eq!(stop, Some(Stop::Budget));
    assert!((secs(15)..=secs(32)).contains(&took), "{took:?}");
}

#[tokio::test(start_paused = true)]
async fn it_holds_up_no_first_attempt_and_no_polling() {
    #[retry(budget = budget, until = |&number| number == 4, jitter = none, idempotent)]
    async fn poll(budget: &Budget, fails_once: bool) -> io::Result<u32> {
        Some(attempt().unwrap().number)
            .filter(|&number| number > 1 || !fails_once)
            .ok_or_else(reset)
    }
    let (budget, dead) = (Budget::new(), Script::new([Fail]));
    let crowd = async {
        sleep(ms(1500)).await;
        join_all((0..500).map(|_| call(STEADY, &budget, &dead))).await
    };
    let others = async {
        sleep(secs(5)).await;
        assert!(call(STEADY, &budget, &Script::new([Succeed])).now_or_never().unwrap().is_ok());
        join_all((0..50).map(|_| poll(&budget, false))).await;
        dead.elapsed()
    };
    let (early, late, _) = tokio::join!(poll(&budget, true).map(|_| dead.elapsed()), others, crowd);
    assert_eq!((early, late), (secs(7), secs(12)));
}

#[tokio::test(start_paused = true)]
async fn a_dead_or_throttling_host_does_not_slow_another() {
    #[derive(Classify)]
    struct Error(Failure);
    #[retry(jitter = none, on_interrupt = |cut| Error(cut.failure()), idempotent)]
    async fn fetch(failure: Failure, failures: u32) -> Result<(), Error> {
        if attempt().unwrap().number > failures { Ok(()) } else { Err(Error(failure)) }
    }
    for failure in [Failure::new(Verdict::Transient), Failure::default().throttled()] {
        let crowd =
            join_all((0..500).map(|_| fetch(failure.clone().with_origin("https://a.test/x"), 99)));
        let other = async {
            sleep(secs(3)).await;
            let started = Instant::now();
            assert!(fetch(failure.clone().with_origin("https://b.test/x"), 2).await.is_ok());
            started.elapsed()
        };
        assert_eq!(tokio::join!(crowd, other).1, secs(3));
    }
}

#[tokio::test(start_paused = true)]
async fn a_waiter_is_let_out_in_time_for_its_answer() {
    #[retry(deadline = "30s", max = 9, idempotent)]
    async fn slow(back_at: Instant) -> io::Result<()> {
        if Instant::now() < back_at {
            return Err(reset());
        }
        assert!(attempt().unwrap().time_left >= Some(secs(10)), "this attempt can only be cut");
        sleep(secs(10)).await;
        Ok(())
    }
    let back_at = Instant::now() + secs(8);
    assert!(join_all((0..2000).map(|_| slow(back_at))).await.iter().all(Result::is_ok));
}

#[tokio::test(start_paused = true)]
async fn dropped_waiters_leave_nothing_behind() {
    let budget = Budget::new();
    for _ in 0..3 {
        assert!(is_one_streak(burst(|script| call(STEADY, &budget, script)).await));
    }
    assert_eq!(tokio::runtime::Handle::current().metrics().num_alive_tasks(), 0);
}

#[tokio::test(start_paused = true)]
async fn waiters_that_are_never_polled_again_do_not_block_the_line() {
    let (budget, dead) = (Budget::new(), Script::new([Fail]));
    let mut forgotten = Box::pin(join_all((0..50).map(|_| call(STEADY, &budget, &dead))));
    assert!(timeout(ms(1010), &mut forgotten).await.is_err());
    assert!(call(STEADY, &budget, &Script::new([Fail, Succeed])).await.is_ok());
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
            sleep(Duration::from_secs(skew * 1000)).await;
            let all_are_waiting = async {
                sleep(ms(1005)).await;
                barrier.wait();
            };
            tokio::join!(burst(|script| call(STEADY, &SHARED, script)), all_are_waiting).0
        })
    };
    std::thread::scope(|scope| {
        for thread in [0, 1, 2, 3].map(|skew| scope.spawn(move || test(skew))) {
            assert!(is_one_streak(thread.join().unwrap()));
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

#[tokio::test]
async fn two_hundred_urls_that_each_fail_twice_all_succeed() {
    let (server, http) = (Server::start().await, flaky::client());
    let cold = || [Step::status(503), Step::status(503), Step::ok("warm")];
    let urls: Vec<_> = (0..200).map(|page| server.script(&format!("/{page}"), cold())).collect();
    let pages = join_all(urls.iter().map(|url| get(&http, url))).await;
    assert_eq!(pages.iter().flatten().count(), 200);
}

#[test]
fn threads_whose_calls_each_fail_twice_all_succeed() {
    #[retry(base = "20ms", idempotent)]
    fn cold() -> io::Result<()> {
        if attempt().unwrap().number > 2 { Ok(()) } else { Err(named(reset())) }
    }
    let threads: Vec<_> = (0..100).map(|_| std::thread::spawn(cold)).collect();
    assert!(threads.into_iter().all(|thread| thread.join().unwrap().is_ok()));
}

#[tokio::test(start_paused = true)]
async fn where_errors_name_no_server_each_call_gets_its_first_retry() {
    #[retry(idempotent)]
    async fn ask(backend: &Script) -> io::Result<()> {
        backend.run().await
    }
    let dead = Script::new([Fail]);
    let crowd = (0..3000).map(|index: u64| sleep(ms(20 * index)).then(|()| ask(&dead)));
    let quiet = sleep(secs(40)).then(async |()| ask(&Script::new([Fail, Succeed])).await);
    let (_, (quiet, runs)) =
        tokio::join!(join_all(crowd), quiet.map(|result| (result, dead.runs())));
    assert!(quiet.is_ok() && runs < 2 * 2300, "{runs}");
}

#[tokio::test(start_paused = true)]
async fn a_call_without_limits_never_gives_up() {
    #[retry(max = unlimited, deadline = none, idempotent)]
    async fn connect(back_at: Instant) -> io::Result<()> {
        if Instant::now() < back_at { Err(named(reset())) } else { Ok(()) }
    }
    let back_at = Instant::now() + secs(3 * 24 * 3600);
    assert!(join_all((0..200).map(|_| connect(back_at))).await.iter().all(Result::is_ok));
    assert!(back_at.elapsed() < secs(60));
}
