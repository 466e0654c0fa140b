//! Calls inside calls.

use crate::support::Does::{Fail, FailAfter, Hang, Succeed, SucceedAfter};
use crate::support::{Script, ms, quickly, reset, secs, under};
use retry_runtime::{IdempotencyKey, Policy, Stop, attempt, policy, report, retry};
use std::io;
use tokio::time::sleep;

const STEADY: Policy = policy!(jitter = none, deadline = none);

#[retry(policy = policy, idempotent)]
async fn around(policy: Policy, body: impl AsyncFn() -> io::Result<()>) -> io::Result<()> {
    body().await
}

#[tokio::test(start_paused = true)]
async fn three_default_layers_make_five_requests() {
    let script = Script::new([Fail]);
    let inner = async || under(Policy::DEFAULT, &script).await;
    assert!(around(Policy::DEFAULT, async || around(Policy::DEFAULT, &inner).await).await.is_err());
    assert_eq!(script.runs(), 5);
}

#[tokio::test(start_paused = true)]
async fn inner_retries_count_against_the_outer_max() {
    let script = Script::new([Fail]);
    let inner = async || under(policy!(STEADY, max = 2), &script).await;
    assert!(around(policy!(STEADY, max = 8), inner).await.is_err());
    assert_eq!(script.runs(), 9);
}

#[tokio::test(start_paused = true)]
async fn an_inner_call_that_is_cut_counts_too() {
    let script = Script::new([Hang]);
    let inner = async || under(policy!(timeout = "2s", base = "1ms"), &script).await;
    assert!(around(policy!(timeout = "9s"), inner).await.is_err());
    assert_eq!(script.runs(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_success_or_a_handled_failure_costs_the_outer_call_nothing() {
    let own = Script::new([FailAfter(ms(1))]);
    let body = async || {
        under(STEADY, &Script::new([Fail, Fail, Succeed])).await?;
        assert!(under(STEADY, &Script::new([Fail])).await.is_err());
        under(STEADY, &Script::new([SucceedAfter(ms(1))])).await?;
        own.run().await
    };
    assert!(around(STEADY, body).await.is_err());
    assert_eq!(own.runs(), 5);
}

#[tokio::test(start_paused = true)]
async fn join_and_select_do_not_multiply() {
    for sibling in [Fail, Succeed, SucceedAfter(secs(100))] {
        let (dead, other) = (Script::new([Fail]), Script::new([sibling]));
        let body = async || {
            let (first, second) =
                tokio::join!(under(STEADY, &dead), under(policy!(STEADY, max = 1), &other));
            first.and(second)
        };
        assert!(around(policy!(STEADY, max = 4), body).await.is_err());
        assert_eq!(dead.runs(), 5, "{sibling:?}");
    }
    let (dead, hung) = (Script::new([Fail]), Script::new([Hang]));
    let body = async || {
        tokio::select! {
            result = under(STEADY, &dead) => result,
            result = under(STEADY, &hung) => result,
        }
    };
    assert!(around(STEADY, body).await.is_err());
    assert_eq!((dead.runs(), hung.runs()), (5, 1));
}

#[tokio::test]
async fn a_request_that_fails_the_attempt_after_a_clean_up_counts() {
    #[retry(idempotent)]
    async fn outer(url: &str) -> reqwest::Result<String> {
        let result = crate::support::get(&flaky::client(), url).await;
        tokio::task::yield_now().await;
        result
    }
    let server = flaky::Server::start().await;
    for (path, step) in [("/status", flaky::Step::status(503)), ("/reset", flaky::Step::reset())] {
        assert!(quickly(outer(&server.script(path, [step]))).await.0.is_err());
        assert_eq!(server.hits(path), 5);
    }
}

#[tokio::test(start_paused = true)]
async fn an_inner_call_never_sleeps_past_the_enclosing_limit() {
    let script = Script::new([Fail]);
    let inner = async || under(STEADY, &script).await;
    let middle = async || {
        sleep(secs(2)).await;
        around(STEADY, &inner).await
    };
    let error = around(policy!(max = 0, timeout = "5500ms"), middle).await.unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::ConnectionReset);
    assert_eq!((script.starts_ms(), script.elapsed()), (vec![2000, 3000, 5000], secs(5)));
}

#[tokio::test(start_paused = true)]
async fn attempt_tells_the_number_and_the_time_left() {
    let seen = std::sync::Mutex::new(Vec::new());
    let note = async || {
        sleep(secs(1)).await;
        let attempt = attempt().unwrap();
        seen.lock().unwrap().push((attempt.number, attempt.time_left));
        Err(reset())
    };
    let once = policy!(STEADY, max = 0);
    around(policy!(max = 1, jitter = none, timeout = "5s", deadline = "6s"), &note)
        .await
        .unwrap_err();
    around(policy!(max = 0, deadline = "9s"), async || around(once, &note).await)
        .await
        .unwrap_err();
    around(once, async || around(once, &note).await).await.unwrap_err();
    assert_eq!(
        *seen.lock().unwrap(),
        [(1, Some(secs(4))), (2, Some(secs(3))), (1, Some(secs(8))), (1, None)]
    );
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn context_never_leaks_to_a_sibling_or_another_task() {
    #[retry(base = "1ms", backoff = fixed, budget = none, idempotent)]
    async fn count(runs: &mut u32, last: u32) -> io::Result<()> {
        *runs += 1;
        for _ in 0..5 {
            assert_eq!(attempt().unwrap().number, *runs);
            assert_eq!(tokio::spawn(async { attempt() }).await.unwrap(), None);
        }
        if *runs < last { Err(reset()) } else { Ok(()) }
    }
    let task = |_| async {
        let sibling = async {
            for _ in 0..30 {
                assert_eq!(attempt(), None);
                tokio::task::yield_now().await;
            }
        };
        let (mut first, mut second) = (0, 0);
        let results = tokio::join!(count(&mut first, 2), count(&mut second, 5), sibling);
        results.0.and(results.1).unwrap();
    };
    (0..100).map(task).collect::<tokio::task::JoinSet<_>>().join_all().await;
}

#[tokio::test(start_paused = true)]
async fn no_enclosing_call_repeats_a_write_whose_key_would_change() {
    #[retry(key = make())]
    async fn keyed(make: fn() -> IdempotencyKey) -> io::Result<String> {
        Ok(idempotency_key.to_string())
    }
    #[retry(key = rand::random::<u64>())]
    async fn with_own_random_key() -> io::Result<String> {
        Ok(idempotency_key.to_string())
    }
    async fn stop(
        write: impl AsyncFn() -> io::Result<String>,
        then: crate::support::Does,
    ) -> Option<Stop> {
        let body = async || {
            around(STEADY, async || write().await.map(drop)).await?;
            Script::new([then]).run().await
        };
        report(around(policy!(timeout = "1s"), body)).await.1.stop()
    }
    for then in [FailAfter(ms(1)), Hang] {
        assert_eq!(
            stop(async || keyed(IdempotencyKey::random).await, then).await,
            Some(Stop::Unrepeatable)
        );
        assert_eq!(
            stop(async || keyed(|| IdempotencyKey::new("")).await, then).await,
            Some(Stop::Unrepeatable)
        );
        assert_eq!(stop(with_own_random_key, then).await, Some(Stop::Unrepeatable));
        assert_eq!(
            stop(async || keyed(|| IdempotencyKey::new(17)).await, then).await,
            Some(Stop::Attempts)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_local_task_does_not_see_the_attempt_that_polls_it() {
    let script = std::rc::Rc::new(Script::new([Fail, Fail, Succeed]));
    let tasks = tokio::task::LocalSet::new();
    let task = tasks.spawn_local(async move {
        assert_eq!(attempt(), None);
        under(STEADY, &script).await
    });
    let drive = async || {
        tasks.run_until(sleep(secs(2))).await;
        Ok(())
    };
    let (_, report) = report(around(policy!(timeout = "2500ms"), drive)).await;
    assert_eq!(report.attempts(), 1);
    assert!(tasks.run_until(task).await.unwrap().is_ok());
}

#[tokio::test(start_paused = true)]
async fn each_call_judges_a_status_by_its_own_rules() {
    use retry_runtime::{Failure, retrying};
    let answer = |status| Err::<(), _>(Failure::default().with_status(status));
    for (status, attempts) in [(503, 2 + 2), (404, 1 + 1)] {
        let outer = retrying!(max = 1, idempotent, async || -> anyhow::Result<()> {
            let inner = retrying!(max = 0, statuses = [404], idempotent, async || answer(status));
            inner.await.map_err(|_| anyhow::anyhow!("no opinion"))
        });
        assert_eq!(report(outer).await.1.attempts(), attempts, "{status}");
    }
    let conflict = retrying!(idempotent, async || {
        retrying!(key = attempt().is_some(), async || (idempotency_key, answer(409)).1).await
    });
    assert_eq!(report(conflict).await.1.attempts(), 1 + 1);
}

#[tokio::test(start_paused = true)]
async fn an_enclosing_call_knows_of_an_inner_write_and_of_a_changed_key() {
    #[retry(max = 0, key = id)]
    async fn write(id: u32) -> io::Result<()> {
        Err(io::Error::new(io::ErrorKind::ConnectionReset, idempotency_key.to_string()))
    }
    #[retry(idempotent)]
    async fn outer() -> io::Result<()> {
        write(attempt().unwrap().number).await
    }
    let (_, logs) = crate::support::logged(outer()).await;
    let [.., refused, last] = &logs[..] else { panic!("{logs:?}") };
    assert!(refused["message"].as_str().unwrap().contains("a new key"), "{refused}");
    assert_eq!(last["may_have_applied"], true);
}

#[tokio::test(start_paused = true)]
async fn a_fallback_that_succeeds_clears_the_failure_and_its_write_is_known() {
    #[retry(key = id)]
    async fn fallback(id: u32) -> io::Result<usize> {
        sleep(ms(1)).await;
        Ok(idempotency_key.as_str().len())
    }
    #[retry(max = 2, idempotent)]
    async fn outer(script: &Script) -> io::Result<()> {
        let _ = under(policy!(max = 2), script).await;
        fallback(17).await?;
        Err(reset())
    }
    let script = Script::new([Fail]);
    let (_, report) = report(outer(&script)).await;
    assert_eq!((script.runs(), report.events().last().unwrap().may_have_applied), (9, Some(true)));
}

#[tokio::test(start_paused = true)]
async fn a_limit_that_cuts_nothing_does_not_bind_inner_calls() {
    let script = Script::new([Fail]);
    let late = async || {
        sleep(secs(400)).await;
        under(STEADY, &script).await
    };
    let mut retrier = retry_runtime::Retrier::new("feed", Policy::DEFAULT);
    retrier.attempt(late()).await.unwrap_err();
    retry_runtime::retrying!(on_interrupt = none, idempotent, async || late().await)
        .await
        .unwrap_err();
    assert_eq!(script.runs(), 5 + 5);
}

#[test]
fn a_long_blocking_job_leaves_its_inner_calls_their_retries() {
    use retry_runtime::retrying;
    let mut runs = 0;
    let job = retrying!(max = 0, deadline = "1ms", idempotent, || {
        std::thread::sleep(ms(5));
        retrying!(base = "1ms", idempotent, || {
            runs += 1;
            Err::<(), _>(reset())
        })
    });
    assert!(job.is_err() && runs == 5);
}
