//! What only async code has: hooks that wait, signals, and limits that cut or don't.

use crate::support::Does::{Fail, FailAfter, FailForGood, Hang, SucceedAfter};
use crate::support::{Script, is_send, ms, reset, secs};
use retry_runtime::{
    Breaker, Event, Interrupted, Limit, Stop, attempt, progress, report, retry, retrying,
};
use std::io;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use tokio::time::{Instant, sleep};

#[tokio::test(start_paused = true)]
async fn a_hook_may_be_async_in_any_spelling() {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    async fn named(error: Option<&io::Error>, event: &Event) -> io::Result<()> {
        sleep(ms(1)).await;
        assert!(error.is_some() && attempt().unwrap().number == event.attempt);
        CALLS.fetch_add(1, Relaxed);
        Ok(())
    }
    #[expect(clippy::borrowed_box, reason = "that is the error's type")]
    fn plain(_: Option<&Box<dyn std::error::Error>>, _: &Event) {
        CALLS.fetch_add(1, Relaxed);
    }
    let fail = async || Err::<(), _>(reset());
    let results = [
        is_send(retrying!(max = 1, on_retry = named, idempotent, async || fail().await)).await,
        is_send(retrying!(
            max = 1,
            on_retry = |error, event| named(error, event),
            idempotent,
            async || fail().await
        ))
        .await,
        is_send(retrying!(
            max = 1,
            on_retry = async |error, event| named(error, event).await,
            idempotent,
            async || fail().await
        ))
        .await,
        is_send(retrying!(
            max = 1,
            on_retry = async |error, event| {
                named(error, event).await?;
                Ok(())
            },
            idempotent,
            async || fail().await
        ))
        .await,
    ];
    let not_send = retrying!(
        max = 1,
        on_retry = plain,
        idempotent,
        async || -> Result<(), Box<dyn std::error::Error>> { Err(reset().into()) }
    );
    assert!(is_send(not_send).await.is_err() && results.iter().all(Result::is_err));
    assert_eq!(CALLS.load(Relaxed), 5);
}

#[tokio::test(start_paused = true)]
async fn a_hook_can_change_what_the_body_borrows() {
    struct Api {
        token: u32,
    }
    impl Api {
        #[retry(timeout = "1s", on_retry = async |error, _| self.token += u32::from(error.is_none()), idempotent)]
        async fn call(&mut self) -> io::Result<u32> {
            if self.token < 2 {
                std::future::pending::<()>().await;
            }
            Ok(self.token)
        }
    }
    assert_eq!(Api { token: 0 }.call().await.unwrap(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_hook_that_hangs_ends_at_the_deadline() {
    let script = Script::new([Fail]);
    let call = retrying!(
        deadline = "9s",
        on_retry = |_, _| std::future::pending::<()>(),
        idempotent,
        async || script.run().await
    );
    assert_eq!(call.await.unwrap_err().kind(), io::ErrorKind::ConnectionReset);
    assert_eq!((script.runs(), script.elapsed()), (1, secs(9)));
}

#[tokio::test(start_paused = true)]
async fn a_signal_ends_a_wait_but_never_an_attempt() {
    #[retry(jitter = none, timeout = "5s", stop_on = sleep(ms(stop_at)), idempotent)]
    async fn call(stop_at: u64, script: &Script) -> io::Result<()> {
        script.run().await
    }
    let reset = Some(io::ErrorKind::ConnectionReset);
    let cases = [
        (Fail, 1500, reset, Stop::Signal, 1500),
        (FailAfter(secs(2)), 500, reset, Stop::Signal, 2000),
        (SucceedAfter(secs(2)), 500, None, Stop::Succeeded, 2000),
        (Hang, 5500, Some(io::ErrorKind::TimedOut), Stop::Signal, 5500),
    ];
    for (does, stop_at, error, stop, took) in cases {
        let script = Script::new([does]);
        let (result, report) = report(is_send(call(stop_at, &script))).await;
        assert_eq!(
            (result.err().map(|error| error.kind()), report.stop(), script.elapsed()),
            (error, Some(stop), ms(took))
        );
    }
    let polled =
        retrying!(
            stop_on = sleep(ms(100)),
            until = |_| false,
            idempotent,
            async || io::Result::Ok(7)
        );
    assert_eq!(polled.await.unwrap(), 7);
}

#[tokio::test(start_paused = true)]
async fn progress_moves_the_timeout_and_the_deadline() {
    #[retry(max = 0, timeout = "2s", deadline = "3s", idempotent)]
    async fn download(chunks: u32) -> io::Result<()> {
        for _ in 0..chunks {
            sleep(secs(1)).await;
            progress();
            assert_eq!(attempt().unwrap().time_left, Some(secs(2)));
        }
        std::future::pending().await
    }
    let started = Instant::now();
    let error = download(600).await.unwrap_err();
    assert_eq!(
        (Interrupted::find(&error).unwrap().limit(), started.elapsed()),
        (Limit::Timeout, secs(602))
    );
}

#[tokio::test(start_paused = true)]
async fn without_interrupts_limits_only_stop_further_attempts() {
    #[retry(deadline = "1s", base = "1ms", on_interrupt = none, idempotent)]
    async fn stated(script: &Script) -> io::Result<()> {
        script.run().await
    }
    #[retry(when = |_| true, idempotent)]
    async fn foreign(script: &Script) -> Result<(), io::ErrorKind> {
        script.run().await.map_err(|error| error.kind())
    }
    let script = Script::new([FailAfter(secs(400))]);
    for runs in 1..3 {
        let (result, report) = report(stated(&script)).await;
        assert_eq!(
            (result.unwrap_err().kind(), report.stop(), script.runs()),
            (io::ErrorKind::ConnectionReset, Some(Stop::Deadline), runs)
        );
    }
    assert_eq!(foreign(&script).await, Err(io::ErrorKind::ConnectionReset));
    assert_eq!((script.runs(), script.elapsed()), (3, secs(1200)));
}

#[tokio::test(start_paused = true)]
async fn retries_without_a_wait_give_other_tasks_a_turn_and_pass_the_budget() {
    #[retry(max = 50, backoff = none, idempotent)]
    async fn increment(counter: &AtomicU32) -> io::Result<u32> {
        let read = counter.load(Relaxed);
        tokio::task::yield_now().await;
        counter
            .compare_exchange(read, read + 1, Relaxed, Relaxed)
            .map_err(|_| io::ErrorKind::WouldBlock.into())
    }
    #[retry(backoff = none, idempotent)]
    async fn dead(script: &Script) -> io::Result<()> {
        script.run().await
    }
    let counter = AtomicU32::new(0);
    futures_util::future::join_all((0..40).map(|_| increment(&counter))).await;
    assert_eq!(counter.into_inner(), 40);
    let script = Script::new([FailAfter(ms(10))]);
    futures_util::future::join_all((0..1000).map(|_| dead(&script))).await;
    assert!(script.runs() < 2500, "{}", script.runs());
}

#[tokio::test(start_paused = true)]
async fn a_hook_changes_a_mut_argument_for_later_attempts() {
    #[retry(on_retry = |_, _| token.push('!'), idempotent)]
    async fn call(mut token: String) -> io::Result<String> {
        token.push('?');
        if token.len() < 4 { Err(reset()) } else { Ok(token) }
    }
    #[retry(on_retry = async |_, _| page += 1, idempotent)]
    async fn unchanged_by_the_body(mut page: u32) -> io::Result<u32> {
        if page < 2 { Err(reset()) } else { Ok(page) }
    }
    assert_eq!(call("a".into()).await.unwrap(), "a!!?");
    assert_eq!(unchanged_by_the_body(0).await.unwrap(), 2);
}

#[tokio::test(start_paused = true)]
async fn on_give_up_maps_only_an_error_that_could_have_got_better() {
    #[retry(max = 1, timeout = "1s", breaker = breaker, idempotent, on_retry = |_, _| {},
            on_give_up = |error, event| {
                assert!(event.error.is_some() || event.attempt == 0);
                error.context(name + &format!(" {} {}", event.stop().unwrap(), event.attempt))
            })]
    async fn call(name: String, breaker: &Breaker, script: &Script) -> anyhow::Result<()> {
        Ok(script.run().await?)
    }
    let breaker = Breaker::new(5, secs(60));
    let cases = [
        (FailForGood, "entity not found"),
        (Fail, "job attempts 2"),
        (Hang, "job attempts 2"),
        (Fail, "job breaker 1"),
        (Fail, "job breaker 0"),
    ];
    for (step, expected) in cases {
        let error = is_send(call("job".into(), &breaker, &Script::new([step]))).await.unwrap_err();
        assert_eq!(error.to_string(), expected);
    }
    let unready = retrying!(
        max = 1,
        until = |_| false,
        on_give_up = |_, _| reset(),
        idempotent,
        async || io::Result::Ok(7)
    );
    assert_eq!(unready.await.unwrap(), 7);
}
