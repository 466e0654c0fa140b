//! The form that is stepped by hand.

use crate::support::Does::Fail;
use crate::support::{Script, ms, reset, secs, under};
use flaky::{Server, Step};
use retry_runtime::{
    Breaker, Budget, Failure, Outcome, Policy, Retrier, Stop, Verdict, observe, policy, report,
    retrying, testing,
};
use std::io;
use tokio::time::{Instant, sleep};

const STEADY: Policy = policy!(max = 2, jitter = none, deadline = "10s");

#[tokio::test(start_paused = true)]
async fn it_backs_off_stops_and_starts_again() {
    let (started, mut retrier) = (Instant::now(), Retrier::new(format!("feed.{}", 7), STEADY));
    let ((), report) = report(async {
        // The deadline counts from the first failure.
        sleep(secs(60)).await;
        retrier.failed(&reset()).await.unwrap();
        retrier.reset();
        for seconds in [1, 2] {
            let wait = retrier.failed(&anyhow::Error::new(reset()).context("reading"));
            assert_eq!(wait.duration(), Some(secs(seconds)));
            tokio::spawn(wait).await.unwrap().unwrap();
        }
        for _ in 0..2 {
            assert_eq!(retrier.failed(&Verdict::Transient).await, Err(Stop::Attempts));
        }
        retrier.reset();
        let boxed: Box<dyn std::error::Error> = io::Error::from(io::ErrorKind::NotFound).into();
        assert_eq!(retrier.failed(&boxed).await, Err(Stop::Permanent));
    })
    .await;
    assert_eq!(started.elapsed(), secs(64));
    let events = report.events();
    assert_eq!((events[1].function, events[1].outcome), ("feed.7", Outcome::Success));
    assert_eq!(events[2].error.as_deref(), Some("reading: connection reset"));
}

#[tokio::test(start_paused = true)]
async fn a_wait_may_be_dropped_or_outlive_a_reset() {
    let mut retrier = Retrier::new("feed", STEADY);
    drop(retrier.failed(&reset()));
    let wait = retrier.failed(&reset());
    assert_eq!(wait.duration(), Some(secs(2)));
    retrier.reset();
    assert_eq!(wait.await, Ok(()));
}

#[test]
fn it_can_block() {
    let (started, mut retrier) = (
        std::time::Instant::now(),
        Retrier::new("lock", policy!(max = 1, base = "20ms", jitter = none)),
    );
    assert_eq!([(); 2].map(|()| retrier.failed(&reset()).block()), [Ok(()), Err(Stop::Attempts)]);
    assert!(started.elapsed() >= ms(20));
}

#[tokio::test(start_paused = true)]
async fn it_shares_a_budget_a_breaker_and_an_enclosing_calls_retries() {
    let (budget, failures) = (Budget::new(), std::cell::Cell::new(0));
    let consume = async |mut retrier: Retrier| loop {
        failures.set(failures.get() + 1);
        if let Err(stop) = retrier.failed(&Failure::new(true).with_origin("feed.test")).await {
            return stop;
        }
    };
    let crowd =
        (0..500).map(|_| consume(Retrier::new("feed", Policy::DEFAULT).budget(budget.clone())));
    futures_util::future::join_all(crowd).await;
    assert!(failures.take() < 600);
    assert_eq!(
        consume(Retrier::new("feed", STEADY).breaker(Breaker::new(2, secs(9)))).await,
        Stop::Breaker
    );
    assert_eq!(failures.take(), 2);
    let outer = retrying!(max = 2, idempotent, async || -> io::Result<()> {
        consume(Retrier::new("feed", STEADY)).await;
        Err(reset())
    });
    assert!(outer.await.is_err());
    assert_eq!(failures.take(), 3);

    let (mut retrier, script) = (Retrier::new("feed", STEADY), Script::new([Fail]));
    let error = retrier.attempt(under(STEADY, &script)).await.unwrap_err();
    assert_eq!(retrier.failed(&error).await, Err(Stop::Attempts));
}

#[tokio::test]
async fn it_sees_what_its_attempt_sends_and_gets() {
    #[observe]
    async fn send(request: reqwest::RequestBuilder) -> anyhow::Error {
        anyhow::anyhow!("{}", request.send().await.is_ok())
    }
    let (server, http) = (Server::start().await, flaky::client());
    let url = server.script("/", [Step::status(503).header("Retry-After", "5")]);
    let mut retrier = Retrier::new("feed", STEADY);
    testing::skip_waits(async {
        let error = retrier.attempt(send(http.get(&url))).await;
        let wait = retrier.failed(&error);
        assert!(wait.duration() >= Some(secs(5)));
        wait.await.unwrap();
        let error = retrier.attempt(send(http.post(&url))).await;
        assert_eq!(retrier.failed(&error).await, Err(Stop::Unrepeatable));
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn an_idle_stream_keeps_no_probe() {
    let breaker = Breaker::new(2, secs(1));
    let call = async |result: fn() -> io::Result<()>| {
        retrying!(max = 0, breaker = breaker, idempotent, async || result()).await
    };
    let mut retrier = Retrier::new("feed", policy!(base = "5s")).breaker(breaker.clone());
    let wait = retrier.failed(&reset());
    call(|| Err(reset())).await.unwrap_err();
    wait.await.unwrap();
    let idle = retrier.attempt(std::future::pending::<()>());
    tokio::select! {
        biased;
        () = idle => unreachable!(),
        result = call(|| Ok(())) => result.unwrap(),
    }
}

#[tokio::test(start_paused = true)]
async fn dropped_waits_leave_the_line() {
    let (budget, dead) = (Budget::new(), Failure::new(true).with_origin("feed.test"));
    let new = || Retrier::new("feed", policy!(jitter = none)).budget(budget.clone());
    let mut crowd: Vec<_> = (0..500).map(|_| new()).collect();
    let waits =
        futures_util::future::join_all(crowd.iter_mut().map(|retrier| retrier.failed(&dead)));
    tokio::time::timeout(ms(1010), waits).await.unwrap_err();
    let started = Instant::now();
    new().failed(&dead).await.unwrap();
    assert_eq!(started.elapsed(), secs(1));
}

#[tokio::test(start_paused = true)]
async fn a_reset_ends_a_wait_at_once() {
    let hour = policy!(base = "1h", cap = "1h", deadline = none);
    let (started, mut retrier) = (Instant::now(), Retrier::new("feed", hour));
    let waiting = tokio::spawn(retrier.failed(&reset()));
    sleep(secs(1)).await;
    retrier.reset();
    assert_eq!((waiting.await.unwrap(), started.elapsed()), (Ok(()), secs(1)));

    let (wait, (sender, ended)) = (retrier.failed(&reset()), std::sync::mpsc::channel());
    std::thread::spawn(move || sender.send(wait.block()));
    std::thread::sleep(ms(20));
    retrier.reset();
    assert_eq!(ended.recv_timeout(secs(30)), Ok(Ok(())));
}

#[tokio::test(start_paused = true)]
async fn it_counts_the_attempts_that_it_is_told_of() {
    let mut retrier = Retrier::new("feed", STEADY);
    assert_eq!(retrier.attempts(), 0);
    retrier.failed(&reset()).await.unwrap();
    assert_eq!(retrier.attempts(), 1);
    retrier.attempt(async {}).await;
    assert_eq!(retrier.attempts(), 2);
    retrier.failed(&reset()).await.unwrap();
    assert_eq!(retrier.attempts(), 2);
    retrier.reset();
    assert_eq!(retrier.attempts(), 0);
}
