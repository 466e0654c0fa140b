//! The timeout, the deadline, and the errors that a cut call returns.

use crate::support::Does::{Fail, FailAfter, Hang, SucceedAfter};
use crate::support::{Script, ms, reset, secs, under};
use flaky::{Server, Step};
use futures_util::FutureExt;
use retry_runtime::{Interrupted, Limit, Policy, Stop, attempt, policy, report, retry};
use std::io;
use std::panic::AssertUnwindSafe;
use tokio::sync::Semaphore;
use tokio::time::{advance, sleep, timeout};

fn interrupted(result: io::Result<()>) -> Interrupted {
    Interrupted::find(&result.unwrap_err()).unwrap().clone()
}

#[tokio::test(start_paused = true)]
async fn the_default_deadline_cuts_a_hung_attempt() {
    let script = Script::new([Fail, Hang]);
    let (result, report) = report(under(Policy::DEFAULT, &script)).await;
    let error = interrupted(result);
    assert_eq!((script.elapsed(), report.stop()), (secs(300), Some(Stop::Deadline)));
    assert_eq!(
        (error.limit(), error.attempts(), error.last_failure()),
        (Limit::Deadline, 2, Some("connection reset"))
    );
    assert_eq!(
        error.to_string(),
        "the deadline passed: behaviour::support::under has `deadline = \"5m\"` (2 attempts made); \
         last failure: connection reset"
    );
}

#[tokio::test(start_paused = true)]
async fn the_timeout_grows_within_the_deadline() {
    let script = Script::new([Hang]);
    let policy = policy!(timeout = "5s", timeout_growth = 1.6, deadline = "20s", jitter = none);
    assert_eq!(interrupted(under(policy, &script).await).limit(), Limit::Deadline);
    assert_eq!((script.starts_ms(), script.elapsed()), (vec![0, 6000, 16000], secs(20)));
}

#[tokio::test(start_paused = true)]
async fn the_last_timeout_is_reported_as_one() {
    let error = interrupted(under(policy!(max = 1, timeout = "1s"), &Script::new([Hang])).await);
    assert_eq!((error.limit(), error.attempts(), error.last_failure()), (Limit::Timeout, 2, None));
}

#[tokio::test(start_paused = true)]
async fn a_last_attempt_keeps_its_own_result() {
    let policy = policy!(timeout = "1s", max = 1);
    let error = under(policy, &Script::new([Hang, FailAfter(ms(10))])).await.unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::ConnectionReset);
    assert!(under(policy, &Script::new([SucceedAfter(secs(1))])).await.is_ok());
    assert!(
        under(policy!(deadline = none), &Script::new([SucceedAfter(secs(86_400))])).await.is_ok()
    );
}

#[tokio::test(start_paused = true)]
async fn the_deadline_counts_from_the_first_poll() {
    let script = Script::new([Hang]);
    let call = under(policy!(deadline = "5s"), &script);
    sleep(secs(100)).await;
    assert!(call.await.is_err());
    assert_eq!(script.elapsed(), secs(105));
}

#[tokio::test(start_paused = true)]
async fn a_call_that_wakes_too_late_starts_no_attempt() {
    let script = Script::new([Fail]);
    let mut call = Box::pin(report(under(Policy::DEFAULT, &script)));
    assert!(call.as_mut().now_or_never().is_none());
    advance(secs(300)).await;
    let (result, report) = call.await;
    assert_eq!(result.unwrap_err().kind(), io::ErrorKind::ConnectionReset);
    assert_eq!((script.runs(), report.attempts(), report.stop()), (1, 1, Some(Stop::Deadline)));
}

#[tokio::test(start_paused = true)]
async fn dropping_the_future_stops_everything() {
    let script = Script::new([Fail]);
    assert!(timeout(ms(100), under(Policy::DEFAULT, &script)).await.is_err());
    sleep(secs(100)).await;
    assert_eq!(script.runs(), 1);
}

#[tokio::test]
async fn a_panic_passes_through_and_leaves_no_context() {
    #[retry(idempotent)]
    async fn panics() -> io::Result<()> {
        panic!("boom")
    }
    let panic = AssertUnwindSafe(panics()).catch_unwind().await.unwrap_err();
    assert_eq!((panic.downcast_ref(), attempt()), (Some(&"boom"), None));
}

#[tokio::test]
async fn a_body_that_is_always_busy_is_cut() {
    #[retry(max = 0, timeout = "20ms", idempotent)]
    async fn spin() -> io::Result<()> {
        for _ in 0..200_000_000 {
            tokio::task::consume_budget().await;
        }
        Ok(())
    }
    assert_eq!(interrupted(spin().await).limit(), Limit::Timeout);
}

#[tokio::test(start_paused = true)]
async fn an_error_is_dropped_before_the_next_attempt() {
    #[retry(max = 1, when = |_| true, on_interrupt = |_| None, idempotent)]
    async fn holds(permits: &Semaphore) -> Result<(), Option<tokio::sync::SemaphorePermit<'_>>> {
        Err(permits.acquire().await.ok())
    }
    assert!(holds(&Semaphore::new(1)).await.unwrap_err().is_some());
}

/// The error of a function of this type whose attempt hangs.
macro_rules! cut {
    ($error:ty $(, $($options:tt)*)?) => {{
        #[retry(deadline = "1s", when = |_| true, idempotent, $($($options)*)?)]
        async fn hang() -> Result<(), $error> {
            std::future::pending().await
        }
        hang().await.unwrap_err()
    }};
}

#[tokio::test(start_paused = true)]
async fn the_first_conversion_that_applies_is_used() {
    #[derive(Debug, thiserror::Error)]
    #[error("any")]
    enum All {
        Custom,
        Interrupted(#[from] Interrupted),
        Http(#[from] reqwest::Error),
        Io(#[from] io::Error),
    }
    #[derive(Debug, thiserror::Error)]
    #[error("any")]
    enum Two {
        Http(#[from] reqwest::Error),
        Io(#[from] io::Error),
    }
    #[derive(Debug, thiserror::Error)]
    #[error("any")]
    struct One(#[from] io::Error);

    assert!(matches!(cut!(All, on_interrupt = |_| All::Custom), All::Custom));
    assert!(matches!(cut!(All), All::Interrupted(_)));
    assert!(matches!(cut!(Two), Two::Http(_)));
    assert_eq!(cut!(One).0.kind(), io::ErrorKind::TimedOut);
    assert!(cut!(String).ends_with("::hang has `deadline = \"1s\"` (1 attempt made)"));
    assert!(cut!(anyhow::Error).is::<Interrupted>());
    assert!(cut!(eyre::Report).is::<Interrupted>());
    assert!(cut!(Box<dyn std::error::Error>).is::<Interrupted>());
}

#[tokio::test(start_paused = true)]
async fn an_error_that_is_not_send_is_remembered_as_text() {
    #[retry(deadline = "5s", idempotent)]
    async fn call() -> Result<(), Box<dyn std::error::Error>> {
        if attempt().unwrap().number == 1 {
            return Err(reset().into());
        }
        std::future::pending().await
    }
    let error = call().await.unwrap_err();
    assert_eq!(Interrupted::find(&*error).unwrap().last_failure(), Some("connection reset"));
}

#[tokio::test]
async fn a_hung_server_gives_a_reqwest_timeout() {
    #[retry(max = 1, base = "1ms", timeout = "150ms", idempotent)]
    async fn fetch(http: &reqwest::Client, url: &str) -> reqwest::Result<String> {
        http.get(url).send().await?.text().await
    }
    let server = Server::start().await;
    let url = server.script("/", [Step::hang(), Step::ok("a stalled body").stalled()]);
    let error = fetch(&flaky::client(), &url).await.unwrap_err();
    assert!(error.is_timeout() && !error.is_connect());
    assert_eq!((error.status(), error.url()), (None, None));
    assert_eq!(error.to_string(), "request or response body error");
    assert_eq!(Interrupted::find(&error).map(Interrupted::attempts), Some(2));
}

#[test]
fn the_client_builder_has_a_read_timeout_that_can_be_changed() {
    let describe = |builder: reqwest::ClientBuilder| {
        format!("{builder:?}") + &format!("{:?}", builder.build().unwrap())
    };
    let default = describe(flaky::client_builder());
    assert!(
        default.contains("connect_timeout: 10s") && default.contains("read_timeout: 120s"),
        "{default}"
    );
    let changed = describe(flaky::client_builder().connect_timeout(secs(1)).read_timeout(secs(2)));
    assert!(
        changed.contains("connect_timeout: 1s") && changed.contains("read_timeout: 2s"),
        "{changed}"
    );
}

#[tokio::test(start_paused = true)]
async fn the_deadline_is_the_reason_even_on_the_last_attempt() {
    let (_, report) = report(under(policy!(max = 0), &Script::new([Hang]))).await;
    assert_eq!(report.stop(), Some(Stop::Deadline));
}

#[tokio::test(start_paused = true)]
async fn defaults_leave_slow_healthy_work_alone() {
    let script = Script::new([SucceedAfter(secs(299))]);
    assert!(under(Policy::DEFAULT, &script).await.is_ok());
    assert_eq!(script.runs(), 1);
}

#[tokio::test]
async fn the_client_waits_for_an_answer_that_takes_90_seconds() {
    let server = Server::start().await;
    let url = server.script("/", [Step::ok("slow").after(secs(90))]);
    let pass_time = async {
        while server.hits("/") == 0 {
            sleep(ms(1)).await;
        }
        tokio::time::pause();
        advance(secs(90)).await;
        tokio::time::resume();
    };
    let http = flaky::client();
    let (text, ()) = tokio::join!(crate::support::get(&http, &url), pass_time);
    assert_eq!((&*text.unwrap(), server.hits("/")), ("slow", 1));
}

#[test]
#[should_panic = "enable_time"]
fn a_runtime_without_timers_is_told_what_to_enable() {
    #[retry(idempotent)]
    async fn yields() -> io::Result<()> {
        tokio::task::yield_now().await;
        Ok(())
    }
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(yields()).unwrap();
}

#[tokio::test(start_paused = true)]
async fn the_error_tells_which_limit_it_was() {
    use retry_runtime::retrying;
    type NotKept = Result<(), Box<dyn std::error::Error>>;
    let script = Script::new([Hang]);
    let cut = under(policy!(max = 0, timeout = "3s"), &script).await.unwrap_err().to_string();
    assert!(cut.contains(r#"`timeout = "3s"`"#), "{cut}");

    let stopped =
        retrying!(stop_on = sleep(ms(1)), idempotent, async || -> NotKept { Err(reset().into()) });
    assert_eq!(Interrupted::find(&*stopped.await.unwrap_err()).unwrap().limit(), Limit::Signal);

    let hook_outlasts_deadline = retrying!(
        deadline = "7s",
        on_retry = async |_, _| sleep(secs(9)).await,
        idempotent,
        async || -> NotKept { Err(reset().into()) }
    );
    let late = hook_outlasts_deadline.await.unwrap_err().to_string();
    assert!(late.contains(r#"`deadline = "7s"`"#), "{late}");
}

#[tokio::test(start_paused = true)]
async fn a_cut_does_not_replace_the_last_real_failure() {
    let script = Script::new([Fail, Hang]);
    let error = report(under(policy!(timeout = "1s"), &script)).await.0.unwrap_err();
    assert_eq!(Interrupted::find(&error).unwrap().last_failure(), Some("connection reset"));
}

/// The reference's example, with sleeps in place of the client's own timeouts.
#[tokio::test(start_paused = true)]
async fn the_limits_fit_together_as_the_reference_shows() {
    let policy = policy!(timeout = "5s", timeout_growth = 1.6, deadline = "25s", jitter = none);
    let script = Script::new([FailAfter(secs(3)), FailAfter(secs(4)), Hang]);
    assert!(under(policy, &script).await.is_err());
    assert_eq!(script.starts_ms(), [0, 4000, 10_000]);
    assert!((ms(22_800)..=ms(22_801)).contains(&script.elapsed()));
}
