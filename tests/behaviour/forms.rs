//! One table of behaviour, run through every form, and on tokio and on smol.

use crate::support::{is_send, ms, reset, secs};
use flaky::{Server, Step};
use retry_runtime::testing::{self, blocking};
use retry_runtime::{
    Breaker, Classify, Report, Stop, Verdict, attempt, no_retry, progress, report, report_blocking,
    retry, retrying,
};
use std::io;
use std::time::Duration;

/// What a case can use. Its body gets the number of its run, from 1.
struct World {
    url: String,
    breaker: Breaker,
    seen: std::sync::Mutex<Vec<u32>>,
}

impl World {
    fn note(&self) -> bool {
        self.add(attempt().unwrap().number)
    }

    fn add(&self, number: u32) -> bool {
        self.seen.lock().unwrap().push(number);
        true
    }
}

#[derive(Debug, thiserror::Error, Classify)]
#[error("as told")]
struct Told(Verdict);

/// Knows nothing of this crate.
struct Foreign;

fn fail<T>() -> anyhow::Result<T> {
    Err(reset().into())
}

#[retry(max = 2, jitter = none, idempotent)]
fn inner() -> anyhow::Result<u32> {
    fail()
}

#[derive(Debug, PartialEq)]
struct Outcome {
    is_ok: bool,
    stop: Stop,
    waits: Vec<u64>,
    seen: Vec<u32>,
}

fn outcome<T, E>(world: &World, (result, report): (Result<T, E>, Report)) -> Outcome {
    let waits = report.waits().iter().map(Duration::as_secs).collect();
    Outcome {
        is_ok: result.is_ok(),
        stop: report.stop().unwrap(),
        waits,
        seen: world.seen.lock().unwrap().clone(),
    }
}

/// Runs `form` off the runtime that serves `steps`.
async fn run(steps: &[Step], form: fn(&World) -> Outcome) -> Outcome {
    let server = Server::start().await;
    let world = World {
        url: server.script("/", steps.to_vec()),
        breaker: Breaker::new(2, secs(60)),
        seen: Vec::new().into(),
    };
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || sender.send(form(&world)));
    receiver.await.unwrap()
}

fn in_runtime<T, E>(world: &World, call: impl Future<Output = Result<T, E>> + Send) -> Outcome {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    outcome(world, runtime.block_on(report(testing::skip_waits(call))))
}

fn on_smol<T, E>(world: &World, call: impl Future<Output = Result<T, E>> + Send) -> Outcome {
    outcome(world, smol::block_on(report(testing::skip_waits(call))))
}

/// A body that uses `$http` is written once for each kind of client, with `$($await)*` after `send()`.
macro_rules! case {
    ($name:ident, $steps:expr, ($($options:tt)*), |$world:ident, $run:ident, $http:ident| -> $output:ty,
     { $($async:tt)* }, { $($blocking:tt)* }, $expected:expr) => {
        #[tokio::test]
        #[allow(unused_variables, reason = "each case uses some")]
        async fn $name() {
            #[retry(jitter = none, $($options)*)]
            async fn function($world: &World, runs: &mut u32, $http: &reqwest::Client) -> $output {
                *runs += 1;
                let $run = *runs;
                $($async)*
            }
            #[retry(jitter = none, $($options)*)]
            fn blocking_function($world: &World, runs: &mut u32, $http: &reqwest::blocking::Client) -> $output {
                *runs += 1;
                let $run = *runs;
                $($blocking)*
            }
            // Only the body is in tokio's context, which reqwest needs.
            #[retry(jitter = none, $($options)*)]
            async fn smol_function($world: &World, runs: &mut u32, $http: &reqwest::Client) -> $output {
                *runs += 1;
                let $run = *runs;
                smol::future::yield_now().await;
                async_compat::Compat::new(async { $($async)* }).await
            }
            let forms: [fn(&World) -> Outcome; 5] = [
                |world| on_smol(world, smol_function(world, &mut 0, &flaky::client())),
                |world| in_runtime(world, function(world, &mut 0, &flaky::client())),
                |$world| {
                    let (mut $run, $http) = (0_u32, flaky::client());
                    in_runtime($world, retrying!(jitter = none, $($options)*, async || -> $output { $run += 1; $($async)* }))
                },
                |world| {
                    let call = || blocking_function(world, &mut 0, &flaky::blocking_client());
                    outcome(world, report_blocking(|| blocking::skip_waits(call)))
                },
                |$world| {
                    let (mut $run, $http) = (0_u32, flaky::blocking_client());
                    let call = || retrying!(jitter = none, $($options)*, || -> $output { $run += 1; $($blocking)* });
                    outcome($world, report_blocking(|| blocking::skip_waits(call)))
                },
            ];
            let (is_ok, stop, waits, seen): (_, _, &[u64], &[u32]) = $expected;
            for (index, form) in forms.into_iter().enumerate() {
                let expected = Outcome { is_ok, stop, waits: waits.to_vec(), seen: seen.to_vec() };
                assert_eq!(run(&$steps, form).await, expected, "form {index}");
            }
        }
    };
}

macro_rules! cases {
    ($($name:ident $options:tt |$world:ident, $run:ident| -> $output:ty $body:block => $expected:expr;)*) => {$(
        case!($name, [], $options, |$world, $run, http| -> $output, { $body }, { $body }, $expected);
    )*};
}

macro_rules! http_cases {
    ($($name:ident $options:tt $steps:expr, |$world:ident, $http:ident| { $($request:tt)* } => $expected:expr;)*) => {$(
        case!($name, $steps, $options, |$world, run, $http| -> anyhow::Result<()>,
            { let sent = $($request)*.send().await?; anyhow::ensure!(sent.status() == 200, "no"); Ok(()) },
            { let sent = $($request)*.send()?; anyhow::ensure!(sent.status() == 200, "no"); Ok(()) },
            $expected);
    )*};
}

type Any = anyhow::Result<u32>;

cases! {
    succeeds_later (idempotent) |world, run| -> Any { if run < 3 { fail() } else { Ok(run) } }
        => (true, Stop::Succeeded, &[1, 2], &[]);
    runs_out (max = 2, backoff = fixed, idempotent) |world, run| -> Any { world.note(); fail() }
        => (false, Stop::Attempts, &[1, 1], &[1, 2, 3]);
    is_permanent (idempotent) |world, run| -> Any { Err(Told(Verdict::Permanent).into()) }
        => (false, Stop::Permanent, &[], &[]);
    is_unclassified (idempotent) |world, run| -> Any { anyhow::bail!("what?") }
        => (false, Stop::Unclassified, &[], &[]);
    meets_its_deadline (deadline = "6s", idempotent) |world, run| -> Any { fail() }
        => (false, Stop::Deadline, &[1, 2], &[]);
    opens_its_breaker (breaker = world.breaker, idempotent) |world, run| -> Any { fail() }
        => (false, Stop::Breaker, &[1], &[]);
    polls (until = |&run| world.note() && run == 3, idempotent) |world, run| -> Any { Ok(run) }
        => (true, Stop::Succeeded, &[1, 2], &[1, 2, 3]);
    has_a_foreign_error (max = 1, when = |_| world.note(), idempotent) |world, run| -> Result<(), Foreign> { Err(Foreign) }
        => (false, Stop::Attempts, &[1], &[1, 2]);
    shares_retries_with_inner_calls (max = 3, idempotent) |world, run| -> Any { inner() }
        => (false, Stop::Attempts, &[1, 2, 1, 1, 2], &[]);
    says_no_retry (idempotent) |world, run| -> Any { no_retry(); fail() }
        => (false, Stop::Unrepeatable, &[], &[]);
    makes_progress (max = 2, deadline = "4s", idempotent) |world, run| -> Any { if run % 2 == 1 && run < 6 { progress(); } fail() }
        => (false, Stop::Attempts, &[1, 2, 1, 2, 1, 2], &[]);
    is_unlimited (max = unlimited, deadline = none, backoff = none, idempotent) |world, run| -> Any { if run < 31 { fail() } else { Ok(run) } }
        => (true, Stop::Succeeded, &[0; 30], &[]);
    retries_now (max = 2, idempotent) |world, run| -> Any { if run == 1 { Err(Told(Verdict::Now).into()) } else { fail() } }
        => (false, Stop::Attempts, &[0, 2], &[]);
    has_a_hook (max = 2, on_retry = |error, event| assert!(error.is_some() && event.error.is_some() && world.note()), idempotent) |world, run| -> Any { fail() }
        => (false, Stop::Attempts, &[1, 2], &[1, 2]);
    is_ended_by_its_hook (on_retry = |_, event| if event.attempt < 2 { Ok(()) } else { fail() }, idempotent) |world, run| -> Any { fail() }
        => (false, Stop::Hook, &[1, 2], &[]);
    gives_up_with_its_own_error (max = 1, on_give_up = |error, event| error.context(world.add(event.attempt)), idempotent) |world, run| -> Any { fail() }
        => (false, Stop::Attempts, &[1], &[2]);
    is_told_to_stop (stop_on = async {}, until = |_| false, idempotent) |world, run| -> Any { Ok(run) }
        => (true, Stop::Signal, &[], &[]);
}

http_cases! {
    obeys_a_server (idempotent) [Step::status(429).header("Retry-After", "5"), Step::reset(), Step::ok("")],
        |world, http| { http.get(&world.url) } => (true, Stop::Succeeded, &[5, 2], &[]);
    stops_at_a_404 (idempotent) [Step::status(404)], |world, http| { http.get(&world.url) }
        => (false, Stop::Permanent, &[], &[]);
    repeats_no_write (idempotent) [Step::status(503)], |world, http| { http.request("POST".parse()?, &world.url) }
        => (false, Stop::Unrepeatable, &[], &[]);
    repeats_a_keyed_write (key = world.url) [Step::status(503), Step::ok("")],
        |world, http| { http.post(&world.url).header("Idempotency-Key", idempotency_key) } => (true, Stop::Succeeded, &[1], &[]);
}

#[test]
fn blocking_code_really_waits_and_can_be_woken() {
    let started = std::time::Instant::now();
    assert!(retrying!(max = 2, base = "20ms", jitter = none, idempotent, || fail::<()>()).is_err());
    assert!(started.elapsed() >= ms(60));

    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let stop = std::sync::Mutex::new(Some(stop));
    let hook = || {
        let stop = stop.lock().unwrap().take();
        std::thread::spawn(move || (std::thread::sleep(ms(20)), drop(stop)));
    };
    let call = || {
        retrying!(
            base = "1h",
            cap = "1h",
            deadline = none,
            stop_on = stopped,
            on_retry = |_, _| hook(),
            idempotent,
            || fail::<()>()
        )
    };
    let (result, report) = report_blocking(call);
    assert!(result.unwrap_err().is::<io::Error>() && report.stop() == Some(Stop::Signal));
}

#[tokio::test(start_paused = true)]
async fn a_block_takes_every_usual_shape() {
    async fn read(path: &str) -> io::Result<usize> {
        tokio::task::yield_now().await;
        Ok(path.len())
    }
    let (path, mut seen, numbers) = (String::from("abc"), Vec::new(), 1..4);
    assert_eq!(retrying!(idempotent, async || read(&path).await).await.unwrap(), 3);
    assert_eq!(retrying!(idempotent, || async { read(&path).await },).await.unwrap(), 3);
    let counted = retrying!(idempotent, async || -> Result<usize, Box<dyn std::error::Error>> {
        seen.push(numbers.clone().map(drop).count());
        if seen.len() == 1 { Err(reset().into()) } else { Ok(read(&path).await?) }
    });
    assert_eq!((is_send(counted).await.unwrap(), seen), (3, vec![3, 3]));
    let owned = retrying!(idempotent, async move || -> io::Result<usize> { read(&path).await });
    assert_eq!(tokio::spawn(owned).await.unwrap().unwrap(), 3);
}

#[test]
fn blocking_code_needs_no_way_to_be_cut() {
    #[retry(policy = retry_runtime::policy!(max = 1, backoff = none), when = |_| true, idempotent)]
    fn foreign(runs: &mut u32) -> Result<(), Foreign> {
        *runs += 1;
        Err(Foreign)
    }
    let mut runs = 0;
    assert!(foreign(&mut runs).is_err() && runs == 2);
}

#[test]
fn blocking_code_runs_with_its_guards_while_its_thread_ends() {
    struct Flush(std::sync::mpsc::Sender<u32>);
    impl Drop for Flush {
        fn drop(&mut self) {
            let mut runs = 0;
            let _ = retrying!(base = "1ms", idempotent, || {
                runs += 1;
                if runs == 3 {
                    no_retry();
                }
                fail::<()>()
            });
            self.0.send(runs).unwrap();
        }
    }
    thread_local!(static FLUSH: std::cell::Cell<Option<Flush>> = const { std::cell::Cell::new(None) });
    // Destructors run in the order of first use, or in its reverse.
    for retries_first in [false, true] {
        let (sender, runs) = std::sync::mpsc::channel();
        let retry = || retrying!(max = 1, base = "1ms", idempotent, || fail::<()>()).is_err();
        std::thread::spawn(move || {
            assert!(!retries_first || retry());
            FLUSH.set(Some(Flush(sender)));
            assert!(retry());
        });
        assert_eq!(runs.recv_timeout(secs(30)), Ok(3));
    }
}
