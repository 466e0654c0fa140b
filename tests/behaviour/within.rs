//! A limit from around a call.

use crate::support::{Does, Script, ms, secs, under};
use retry_runtime::{
    Breaker, BreakerState, Interrupted, Limit, Policy, Stop, inherit, report, retry, retrying,
    within,
};
use std::io;
use std::time::Duration;
use tokio::time::{Instant, sleep};

#[tokio::test(start_paused = true)]
async fn a_call_ends_with_its_own_error_and_nothing_else_is_cut() {
    let (hung, late) = (Script::new([Does::Hang]), Script::new([Does::Succeed]));
    let errors = within(ms(300), async {
        let cut = under(Policy::DEFAULT, &hung).await.unwrap_err();
        assert_eq!(hung.elapsed(), ms(300));
        sleep(secs(5)).await;
        [cut, within(secs(60), under(Policy::DEFAULT, &late)).await.unwrap_err()]
    });
    let limits = errors.await.map(|error| Interrupted::find(&error).unwrap().limit());
    assert_eq!((limits, late.runs()), ([Limit::Deadline; 2], 0));
    assert!(
        within(Duration::MAX, under(Policy::DEFAULT, &Script::new([Does::SucceedAfter(ms(5))])))
            .await
            .is_ok()
    );
}

#[tokio::test(start_paused = true)]
async fn no_backoff_is_longer_than_half_of_the_time_left_but_a_server_is_obeyed() {
    let script = Script::new([Does::Fail]);
    within(ms(160), under(Policy::DEFAULT, &script)).await.unwrap_err();
    assert_eq!(script.starts_ms(), [0, 80, 120, 140, 150]);

    let after = async |wait| {
        let when = |_: &io::Error| retry_runtime::Verdict::After(wait);
        retrying!(max = 1, when = when, idempotent, async || script.run().await).await
    };
    let (_, obeyed) = report(within(secs(10), after(secs(8)))).await;
    let (_, too_long) = report(within(secs(10), after(secs(11)))).await;
    assert!(obeyed.waits()[0] >= secs(8) && too_long.stop() == Some(Stop::RetryAfter));
}

#[tokio::test(start_paused = true)]
async fn a_spawned_task_has_it_only_by_inherit() {
    let hang = || async { under(Policy::DEFAULT, &Script::new([Does::Hang])).await };
    let spawning = async {
        let (started, detached) = (Instant::now(), tokio::spawn(hang()));
        tokio::spawn(inherit(hang())).await.unwrap().unwrap_err();
        assert_eq!((started.elapsed(), detached.is_finished()), (secs(1), false));
    };
    assert_eq!(report(within(secs(1), spawning)).await.1.stop(), Some(Stop::Deadline));
}

#[tokio::test(start_paused = true)]
async fn an_attempt_that_it_cuts_is_named_and_counts_if_it_had_a_fair_time() {
    #[retry(name = "callee", breaker = breaker, idempotent)]
    async fn hang(breaker: &Breaker) -> io::Result<()> {
        std::future::pending().await
    }
    for (before, expected) in [(ms(100), BreakerState::Open), (ms(900), BreakerState::Closed)] {
        for is_within in [true, false] {
            let breaker = Breaker::new(1, Duration::MAX);
            let work = async || {
                sleep(before).await;
                hang(&breaker).await
            };
            let (_, report) = if is_within {
                report(within(secs(1), work())).await
            } else {
                report(retrying!(max = 0, timeout = "1s", idempotent, async || work().await)).await
            };
            assert_eq!((report.events()[0].function, breaker.state()), ("callee", expected));
        }
    }
}
