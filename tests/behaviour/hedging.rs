//! Backups of a slow attempt.

use crate::support::{Does, Script, hints, is_send, logged, ms, quickly, secs};
use flaky::{Server, Step, client};
use retry_runtime::{no_retry, progress, report, retry, retrying};
use std::io;
use tokio::time::sleep;

/// Each use has a limit of its own.
macro_rules! hedged {
    ($script:expr) => {
        report(retrying!(
            max = 1,
            timeout = "1s",
            jitter = none,
            hedge = "50ms",
            idempotent,
            async || $script.run().await
        ))
    };
}

#[tokio::test(start_paused = true)]
async fn the_first_success_wins_and_a_failure_waits_for_the_others() {
    let script = Script::new([Does::Hang, Does::Hang, Does::SucceedAfter(ms(5))]);
    let ((result, report), logs) = logged(hedged!(script)).await;
    assert_eq!(
        (result.is_ok(), script.starts_ms(), report.backups()),
        (true, vec![0, 50, 100], &[false, true][..])
    );
    assert_eq!(logs.iter().filter(|event| event["won"].is_boolean()).count(), 2);

    for steps in [
        [Does::FailAfter(ms(60)), Does::SucceedAfter(ms(200))],
        [Does::SucceedAfter(ms(250)), Does::FailForGood],
    ] {
        let script = Script::new(steps);
        assert!(hedged!(script).await.0.is_ok());
        assert_eq!((script.runs(), script.elapsed()), (2, ms(250)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_is_down_gets_none_after_its_first_failure() {
    let script = Script::new([Does::Hang]);
    for runs in [4, 6, 8] {
        assert!(hedged!(script).await.0.is_err());
        assert_eq!(script.runs(), runs);
    }
}

#[tokio::test(start_paused = true)]
async fn a_fixed_delay_keeps_the_limit_and_nested_ones_add_up() {
    #[retry(hedge = "10ms", idempotent)]
    async fn inner(script: &Script) -> io::Result<()> {
        script.run().await
    }
    let script = Script::new([Does::SucceedAfter(ms(500))]);
    retrying!(hedge = "50ms", idempotent, async || inner(&script).await).await.unwrap();
    assert_eq!(script.runs(), 5);
    for _ in 0..1000 {
        inner(&script).await.unwrap();
    }
    assert!(script.runs() < 1060, "{}", script.runs());
}

#[tokio::test(start_paused = true)]
async fn the_first_run_that_cannot_be_repeated_becomes_the_only_one() {
    for (mark, first) in [(no_retry as fn(), 20), (no_retry, 60), (no_retry, 500), (progress, 500)]
    {
        let reads = Script::new([Does::SucceedAfter(ms(first)), Does::SucceedAfter(ms(30))]);
        let writes = Script::new([Does::SucceedAfter(secs(1))]);
        let call = retrying!(hedge = "50ms", idempotent, async || {
            reads.run().await?;
            mark();
            writes.run().await
        });
        call.await.unwrap();
        assert_eq!((reads.runs(), writes.runs()), (if first < 50 { 1 } else { 2 }, 1));
    }
}

#[tokio::test]
async fn an_error_status_is_no_win_and_the_wait_that_a_backup_was_asked_for_holds() {
    #[retry(max = 1, hedge = "20ms", idempotent)]
    async fn get(url: &str) -> reqwest::Result<reqwest::Response> {
        client().get(url).send().await
    }
    let server = Server::start().await;
    let throttled = Step::status(429).header("Retry-After", "7");
    let url = server.script("/", [Step::status(503).after(ms(500)), throttled, Step::status(503)]);
    let (result, report) = quickly(get(&url)).await;
    assert_eq!((result.unwrap().status().as_u16(), hints(&report)[0]), (503, Some(secs(7))));
}

#[tokio::test(start_paused = true)]
async fn arguments_are_as_they_were_passed_in_every_run() {
    struct Api(Script);
    struct NotClone(usize);
    impl NotClone {
        fn get(&self) -> usize {
            self.0
        }
    }
    impl Api {
        #[retry(hedge = "50ms", idempotent)]
        async fn count(
            &self,
            moved: String,
            mut changed: Vec<u8>,
            kept: NotClone,
        ) -> anyhow::Result<usize> {
            changed.extend(moved.into_bytes());
            self.0.run().await?;
            sleep(ms(1)).await;
            Ok(changed.len() + kept.get())
        }
    }
    let api = Api(Script::new([Does::Hang, Does::Succeed]));
    let (result, report) = report(is_send(api.count("ab".into(), vec![0], NotClone(4)))).await;
    assert_eq!(result.unwrap(), 7);
    assert!(report.events()[0].function.ends_with("Api::count"));
}
