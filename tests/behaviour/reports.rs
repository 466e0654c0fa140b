//! `report`, and the `testing` wrappers.

use crate::support::Does::{Fail, Succeed};
use crate::support::{Script, secs, under};
use futures_util::future::join_all;
use retry_runtime::{Policy, Stop, policy, report, retry, testing};

#[tokio::test(start_paused = true)]
async fn a_report_holds_its_own_future_and_those_inside_it() {
    let (failing, working) = (Script::new([Fail]), Script::new([Succeed]));
    let both = async {
        tokio::join!(
            report(under(Policy::DEFAULT, &failing)),
            report(under(Policy::DEFAULT, &working))
        )
    };
    let (((_, first), (_, second)), outer) = report(both).await;
    assert_eq!((first.attempts(), second.attempts(), outer.attempts()), (5, 1, 6));
    assert_eq!((second.stop(), second.may_have_applied()), (Some(Stop::Succeeded), false));
    assert_eq!(report(async {}).await.1.stop(), None);
}

#[tokio::test]
async fn a_write_that_succeeded_has_applied() {
    #[retry(key = order)]
    async fn write(order: u32) -> std::io::Result<String> {
        Ok(idempotency_key.to_string())
    }
    assert!(report(write(1)).await.1.may_have_applied());
}

#[tokio::test(start_paused = true)]
async fn skipped_waits_keep_the_schedule_and_the_deadline() {
    let (skipped, waited) = (Script::new([Fail]), Script::new([Fail]));
    let policy = policy!(jitter = none, deadline = "10s");
    let ((_, quick), (_, slow)) = tokio::join!(
        report(testing::skip_waits(under(policy, &skipped))),
        report(under(policy, &waited))
    );
    assert_eq!(quick, slow);
    assert_eq!(quick.waits(), [1, 2, 4].map(secs));
    assert_eq!((skipped.starts_ms(), waited.starts_ms()), (vec![0; 4], vec![0, 1000, 3000, 7000]));
}

#[tokio::test(start_paused = true)]
async fn skipping_waits_bypasses_the_budget_and_lets_other_futures_run() {
    #[retry(idempotent)]
    async fn call(id: u32, order: &std::sync::Mutex<Vec<u32>>) -> std::io::Result<()> {
        order.lock().unwrap().push(id);
        Err(crate::support::reset())
    }
    let (order, started) = (std::sync::Mutex::default(), tokio::time::Instant::now());
    testing::skip_waits(join_all((0..30).map(|id| call(id, &order)))).await;
    assert_eq!(*order.lock().unwrap(), (0..30).cycle().take(150).collect::<Vec<_>>());
    assert!(started.elapsed().is_zero());
}

#[tokio::test(start_paused = true)]
async fn wrappers_apply_to_one_future_only() {
    let (once, normal) = (Script::new([Fail]), Script::new([Fail]));
    let _ = tokio::join!(
        testing::no_retries(under(Policy::DEFAULT, &once)),
        under(Policy::DEFAULT, &normal)
    );
    assert_eq!((once.runs(), normal.runs()), (1, 5));

    let waits = async |seed| {
        testing::seed_jitter(seed, report(under(Policy::DEFAULT, &normal))).await.1.waits()
    };
    assert_eq!(waits(1).await, waits(1).await);
    assert_ne!(waits(1).await, waits(2).await);
    let unseeded = async || report(under(Policy::DEFAULT, &normal)).await.1.waits();
    assert_ne!(unseeded().await, unseeded().await);
}

#[tokio::test(start_paused = true)]
async fn an_inner_call_that_skips_waits_stops_at_the_enclosing_limit() {
    #[retry(max = 0, deadline = "5s", idempotent)]
    async fn outer(script: &Script) -> std::io::Result<()> {
        under(policy!(jitter = none), script).await
    }
    let (_, report) = report(testing::skip_waits(outer(&Script::new([Fail])))).await;
    assert_eq!(report.waits(), [1, 2].map(secs));
}

#[tokio::test(start_paused = true)]
async fn a_value_that_is_not_ready_is_no_error() {
    let polled = retry_runtime::retrying!(max = 1, until = |()| false, idempotent, async || {
        std::io::Result::Ok(())
    });
    let (_, report) = report(polled).await;
    assert!(report.attempts() == 2 && report.events().iter().all(|event| event.error.is_none()));
}

#[tokio::test]
async fn a_dropped_call_is_reported_only_if_it_may_have_written() {
    #[retry(idempotent)]
    async fn put(url: &str) -> reqwest::Result<reqwest::Response> {
        let response = flaky::client().put(url).send().await;
        SENT.notify_one();
        std::future::pending::<()>().await;
        response
    }
    static SENT: tokio::sync::Notify = tokio::sync::Notify::const_new();
    let server = flaky::Server::start().await;
    for (status, stop) in [(200, Some(Stop::Dropped)), (400, None)] {
        let url = server.script("/", [flaky::Step::status(status)]);
        let dropped = async {
            tokio::select! { _ = put(&url) => {}, () = SENT.notified() => {} }
        };
        assert_eq!(report(dropped).await.1.stop(), stop);
    }
}
