//! When attempts start, on the paused clock.

use crate::support::Does::{Fail, FailForGood, Succeed};
use crate::support::{Script, ms, secs, under};
use retry_runtime::{Policy, Stop, policy, report, retry, testing};
use std::io;
use std::time::Duration;

macro_rules! starts {
    ($name:ident, ($($options:tt)*), $expected:expr) => {
        #[tokio::test(start_paused = true)]
        async fn $name() {
            #[retry($($options)*, jitter = none, idempotent)]
            async fn call(script: &Script) -> io::Result<()> {
                script.run().await
            }
            let script = Script::new([Fail]);
            assert_eq!(call(&script).await.unwrap_err().kind(), io::ErrorKind::ConnectionReset);
            assert_eq!(script.starts_ms(), $expected);
            assert_eq!(Some(&script.elapsed().as_millis()), $expected.last(), "slept after the last attempt");
        }
    };
}

starts!(defaults, (backoff = exponential), [0, 1000, 3000, 7000, 15000]);
starts!(no_retries, (max = 0), [0]);
starts!(linear, (max = 3, base = "250ms", backoff = linear), [0, 250, 750, 1500]);
starts!(fixed, (max = 2, base = "1.5s", backoff = fixed), [0, 1500, 3000]);
starts!(factor, (factor = 1.5, cap = "3s"), [0, 1000, 2500, 4750, 7750]);
starts!(whole_factor, (max = 3, factor = 3), [0, 1000, 4000, 13000]);
starts!(capped, (cap = "3s"), [0, 1000, 3000, 6000, 9000]);
starts!(never_sleeps_into_the_deadline, (deadline = "7s"), [0, 1000, 3000]);
starts!(allows_for_the_timers_resolution, (base = "999500us", deadline = "1s"), [0]);
starts!(uses_the_time_that_there_is, (deadline = "7s 2ms"), [0, 1000, 3000, 7000]);
starts!(no_deadline, (max = 1, base = "2h", cap = "2h", deadline = none), [0, 7_200_000]);

#[tokio::test(start_paused = true)]
async fn stops_at_a_success_or_a_permanent_failure() {
    for (last, stop) in [(Succeed, Stop::Succeeded), (FailForGood, Stop::Permanent)] {
        let script = Script::new([Fail, last, Fail]);
        let (_, report) = report(under(Policy::DEFAULT, &script)).await;
        assert_eq!((script.runs(), report.stop()), (2, Some(stop)));
    }
}

/// The least and the most that wait number `index` is, over many seeds.
async fn spread(policy: Policy, index: usize) -> (Duration, Duration) {
    let mut waits = Vec::new();
    for seed in 0..150 {
        let script = Script::new([Fail]);
        waits.push(
            report(testing::seed_jitter(seed, under(policy, &script))).await.1.waits()[index],
        );
    }
    (*waits.iter().min().unwrap(), *waits.iter().max().unwrap())
}

#[tokio::test(start_paused = true)]
async fn jitter_fills_its_range_even_far_past_the_cap() {
    const LONG: Policy = policy!(max = 70, cap = "8s", deadline = none);
    let cases = [
        (policy!(max = 2), 1, 1000, 2000),
        (policy!(max = 2, jitter = full), 1, 0, 2000),
        (policy!(max = 2, jitter = "500ms"), 1, 2000, 2500),
        (policy!(max = 1, jitter = decorrelated), 0, 1000, 3000),
        (policy!(max = 1, jitter = decorrelated, cap = "1s"), 0, 500, 1000),
        (LONG, 69, 4000, 8000),
        (policy!(LONG, jitter = full), 69, 0, 8000),
        (policy!(LONG, jitter = "2s"), 69, 6000, 8000),
        (policy!(LONG, jitter = decorrelated), 69, 1000, 8000),
    ];
    for (policy, index, low, high) in cases {
        let (least, most) = spread(policy, index).await;
        let slack = ms((high - low) / 10);
        assert!((ms(low)..ms(low) + slack).contains(&least), "{least:?} under {policy:?}");
        assert!(
            (ms(high).saturating_sub(slack)..=ms(high)).contains(&most),
            "{most:?} under {policy:?}"
        );
    }
}

#[tokio::test]
async fn the_largest_values_do_not_overflow() {
    let policy = policy!(
        max = 200,
        base = "100years",
        cap = "100years",
        timeout = "100years",
        timeout_growth = 1e300,
        deadline = none
    );
    let script = Script::new([Fail, Fail, crate::support::Does::SucceedAfter(ms(1))]);
    assert!(testing::skip_waits(under(policy, &script)).await.is_ok());
}

#[retry(until = |count| *count >= target, max = 3, jitter = none, idempotent)]
async fn poll(count: &mut u32, target: u32) -> io::Result<u32> {
    *count += 1;
    Ok(*count)
}

#[tokio::test(start_paused = true)]
async fn until_polls_and_returns_the_last_value() {
    let (result, polled) = report(poll(&mut 0, 3)).await;
    assert_eq!((result.unwrap(), polled.waits()), (3, vec![secs(1), secs(2)]));
    let (result, polled) = report(poll(&mut 0, 9)).await;
    assert_eq!((result.unwrap(), polled.stop()), (4, Some(Stop::Attempts)));
}
