//! The circuit breaker.

use crate::support::Does::{self, Fail, FailAfter, FailForGood, Hang, Succeed, SucceedAfter};
use crate::support::{Script, logged, ms, secs};
use futures_util::FutureExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use retry_runtime::BreakerState::{Closed, HalfOpen, Open};
use retry_runtime::{Breaker, Interrupted, Limit, Stop, report, retry};
use std::io;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::oneshot;
use tokio::time::{Instant, advance, sleep};

#[retry(breaker = breaker, jitter = none, idempotent)]
async fn retrying(breaker: &Breaker, script: &Script) -> io::Result<()> {
    script.run().await
}

#[retry(breaker = breaker, max = 0, deadline = none, idempotent)]
async fn once(
    breaker: &Breaker,
    body: &mut (impl Future<Output = io::Result<()>> + Unpin),
) -> io::Result<()> {
    body.await
}

async fn does(breaker: &Breaker, does: Does) -> io::Result<()> {
    once(breaker, &mut Box::pin(Script::new([does]).run())).await
}

#[tokio::test(start_paused = true)]
async fn it_opens_probes_and_closes_with_a_log_of_each_change() {
    let breaker = Breaker::new(3, secs(30));
    let ((), logs) = logged(async {
        let script = Script::new([Fail]);
        let (result, report) = report(retrying(&breaker, &script)).await;
        assert_eq!(
            (result.unwrap_err().kind(), report.stop()),
            (io::ErrorKind::ConnectionReset, Some(Stop::Breaker))
        );
        assert_eq!((script.runs(), script.elapsed(), breaker.clone().state()), (3, secs(3), Open));

        let error = does(&breaker, Succeed).await.unwrap_err();
        let interrupted = Interrupted::find(&error).unwrap();
        assert_eq!((interrupted.limit(), interrupted.attempts()), (Limit::Breaker, 0));
        for (probe, state) in [(Fail, Open), (Succeed, Closed)] {
            advance(secs(30)).await;
            assert_eq!(breaker.state(), HalfOpen);
            let _ = does(&breaker, probe).await;
            assert_eq!(breaker.state(), state);
        }
        does(&breaker, Fail).await.unwrap_err();
        does(&breaker, Succeed).await.unwrap();
    })
    .await;
    let changes: Vec<_> = logs.iter().filter_map(|event| event["breaker"].as_str()).collect();
    assert_eq!(changes, ["open", "half-open", "open", "half-open", "closed"]);
}

#[tokio::test(start_paused = true)]
async fn a_call_in_backoff_stops_with_its_own_error() {
    let (breaker, script) = (Breaker::new(2, Duration::MAX), Script::new([Fail]));
    let ((result, report), _) =
        tokio::join!(report(retrying(&breaker, &script)), does(&breaker, FailAfter(ms(10))));
    assert_eq!(result.unwrap_err().kind(), io::ErrorKind::ConnectionReset);
    assert_eq!((script.runs(), report.stop()), (1, Some(Stop::Breaker)));
}

#[tokio::test(start_paused = true)]
async fn an_open_breaker_is_not_a_reqwest_timeout() {
    #[retry(breaker = breaker, key = order)]
    async fn write(breaker: &Breaker, order: u32) -> reqwest::Result<String> {
        Ok(idempotency_key.to_string())
    }
    let breaker = Breaker::new(0, secs(1));
    does(&breaker, Fail).await.unwrap_err();
    let (result, report) = report(write(&breaker, 1)).await;
    let error = result.unwrap_err();
    assert!(!error.is_timeout() && !error.is_connect() && !report.may_have_applied());
    let text = Interrupted::find(&error).unwrap().to_string();
    assert!(text.starts_with("the circuit breaker is open: see `breaker` of "), "{text}");
    assert!(text.ends_with("::write (0 attempts made)"), "{text}");
}

#[tokio::test(start_paused = true)]
async fn a_probe_that_panics_frees_its_place_and_its_inner_calls_pass() {
    let breaker = Breaker::new(1, secs(1));
    does(&breaker, Fail).await.unwrap_err();
    sleep(secs(1)).await;
    let mut panics = Box::pin(async { panic!("boom") });
    assert!(AssertUnwindSafe(once(&breaker, &mut panics)).catch_unwind().await.is_err());
    once(&breaker, &mut Box::pin(does(&breaker, SucceedAfter(ms(1))))).await.unwrap();
    assert_eq!(breaker.state(), Closed);
}

/// Starts, ends and drops attempts in any order, beside a model of the documented behaviour.
#[tokio::test(start_paused = true)]
async fn it_matches_its_model() {
    for seed in 0..200 {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let threshold = rng.random_range(1..5);
        let breaker = &Breaker::new(threshold, secs(3));
        let (mut failures, mut openings, mut opened, mut has_probe) =
            (0, 0, None::<Instant>, false);
        let mut running = Vec::new();
        for _ in 0..150 {
            let state =
                opened.map_or(Closed, |at| if at.elapsed() < secs(3) { Open } else { HalfOpen });
            assert_eq!(breaker.state(), state, "seed {seed}");
            match rng.random_range(0..5) {
                0 => advance(secs(1)).await,
                1 | 2 => {
                    let (end, ending) = oneshot::channel();
                    let body = async { Script::new([ending.await.unwrap()]).run().await };
                    let mut call =
                        Box::pin(async move { once(breaker, &mut Box::pin(body)).await });
                    let passes = state == Closed || (state == HalfOpen && !has_probe);
                    assert_eq!(call.as_mut().now_or_never().is_none(), passes, "seed {seed}");
                    if passes {
                        has_probe |= state == HalfOpen;
                        running.push((call, end, openings, state == HalfOpen));
                    }
                }
                _ if running.is_empty() => {}
                _ => {
                    let (call, end, began_in, is_probe) =
                        running.swap_remove(rng.random_range(0..running.len()));
                    let ending =
                        [Fail, Fail, Fail, Succeed, FailForGood, Hang][rng.random_range(0..6)];
                    end.send(ending).unwrap();
                    tokio::task::unconstrained(call).now_or_never();
                    has_probe &= !is_probe;
                    match ending {
                        _ if began_in != openings => {}
                        Hang => {}
                        Fail if is_probe || failures + 1 == threshold => {
                            (failures, openings, opened) = (0, openings + 1, Some(Instant::now()));
                        }
                        Fail => failures += 1,
                        _ => (failures, opened) = (0, None),
                    }
                }
            }
        }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn exactly_one_probe_passes_among_threads() {
    let breaker = Breaker::new(1, Duration::ZERO);
    does(&breaker, Fail).await.unwrap_err();
    for _ in 0..200 {
        let (script, mut calls) = (Arc::new(Script::new([Hang])), tokio::task::JoinSet::new());
        for _ in 0..16 {
            let (breaker, script) = (breaker.clone(), Arc::clone(&script));
            calls.spawn(async move { retrying(&breaker, &script).await });
        }
        for _ in 0..15 {
            let refused = tokio::time::timeout(secs(20), calls.join_next())
                .await
                .expect("a second probe passed");
            assert!(refused.unwrap().unwrap().is_err());
        }
        calls.shutdown().await;
        assert_eq!(script.runs(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn inner_calls_pass_only_the_breaker_that_is_being_probed() {
    let (probed, open) = (Breaker::new(1, secs(1)), Breaker::new(1, secs(99)));
    let opens_inside = async {
        does(&probed, Fail).await.unwrap_err();
        does(&open, Fail).await.unwrap_err();
        does(&probed, Succeed).await
    };
    assert!(once(&probed, &mut Box::pin(opens_inside)).await.is_err());
    sleep(secs(1)).await;
    assert!(once(&probed, &mut Box::pin(does(&open, Succeed))).await.is_err());
    assert_eq!(format!("{open:?}"), "Breaker { state: Open, .. }");
}

#[tokio::test]
async fn throttling_is_no_failure_and_a_5xx_that_says_not_to_retry_is_one() {
    #[retry(breaker = breaker, max = 0, idempotent)]
    async fn get(breaker: &Breaker, url: &str) -> reqwest::Result<reqwest::Response> {
        flaky::client().get(url).send().await?.error_for_status()
    }
    let server = flaky::Server::start().await;
    let declined = |status| flaky::Step::status(status).header("X-Should-Retry", "false");
    let cases = [
        (flaky::Step::status(429), Closed),
        (flaky::Step::status(403).header("Retry-After", "1"), Closed),
        (declined(400), Closed),
        (flaky::Step::status(501), Closed),
        (declined(503), Open),
    ];
    for (index, (step, state)) in cases.into_iter().enumerate() {
        let (breaker, url) = (Breaker::new(2, secs(60)), server.script("/", [step]));
        for _ in 0..5 {
            get(&breaker, &url).await.unwrap_err();
        }
        assert_eq!(breaker.state(), state, "case {index}");
    }
}
