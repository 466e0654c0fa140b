//! A scripted operation without sockets, a plain GET, and captured logs.

pub use crate::faults::checks::quickly;
use retry_runtime::{Policy, Report, retry};
use std::cell::{Cell, RefCell};
use std::io;
use std::sync::{Mutex, Once};
use std::time::Duration;
use tokio::time::{Instant, sleep};
use tracing::Level;
use tracing_subscriber::filter::dynamic_filter_fn;
use tracing_subscriber::prelude::*;

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub fn is_send<T: Send>(future: T) -> T {
    future
}

pub fn reset() -> io::Error {
    io::ErrorKind::ConnectionReset.into()
}

#[derive(Debug, Clone, Copy)]
pub enum Does {
    Succeed,
    Fail,
    FailForGood,
    Hang,
    FailAfter(Duration),
    SucceedAfter(Duration),
}

/// Does each thing in turn, and then the last one. It notes when each attempt starts.
pub struct Script {
    steps: Vec<Does>,
    created: Instant,
    starts: Mutex<Vec<Duration>>,
}

impl Script {
    pub fn new(steps: impl Into<Vec<Does>>) -> Self {
        Self { steps: steps.into(), created: Instant::now(), starts: Mutex::default() }
    }

    pub async fn run(&self) -> io::Result<()> {
        let step = self.steps[self.runs().min(self.steps.len() - 1)];
        self.starts.lock().unwrap().push(self.elapsed());
        if let Does::FailAfter(delay) | Does::SucceedAfter(delay) = step {
            sleep(delay).await;
        }
        match step {
            Does::Succeed | Does::SucceedAfter(_) => Ok(()),
            Does::Fail | Does::FailAfter(_) => Err(reset()),
            Does::FailForGood => Err(io::ErrorKind::NotFound.into()),
            Does::Hang => std::future::pending().await,
        }
    }

    pub fn runs(&self) -> usize {
        self.starts.lock().unwrap().len()
    }

    pub fn starts_ms(&self) -> Vec<u128> {
        self.starts.lock().unwrap().iter().map(Duration::as_millis).collect()
    }

    pub fn elapsed(&self) -> Duration {
        self.created.elapsed()
    }
}

#[retry(policy = policy, budget = none, idempotent)]
pub async fn under(policy: Policy, script: &Script) -> io::Result<()> {
    script.run().await
}

#[retry(idempotent)]
pub async fn get(http: &reqwest::Client, url: &str) -> reqwest::Result<String> {
    http.get(url).send().await?.error_for_status()?.text().await
}

/// The wait that each event's failure asked for.
pub fn hints(report: &Report) -> Vec<Option<Duration>> {
    report.events().iter().map(|event| event.retry_after).collect()
}

thread_local!(static CAPTURED: RefCell<Option<Vec<u8>>> = const { RefCell::new(None) });

struct Capture;

impl io::Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        CAPTURED.with_borrow_mut(|captured| captured.get_or_insert_default().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

thread_local!(pub static LOG_LEVEL: Cell<Level> = const { Cell::new(Level::DEBUG) });

/// The events of target `retry` on this thread, as a real subscriber writes them.
///
/// The subscriber is global, since scoped ones in parallel tests race over cached interest.
pub async fn logged<F: Future>(future: F) -> (F::Output, Vec<serde_json::Value>) {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let is_wanted = dynamic_filter_fn(|metadata, _| {
            (metadata.is_span() || metadata.target() == "retry")
                && *metadata.level() <= LOG_LEVEL.get()
                && CAPTURED.try_with(|captured| captured.borrow().is_some()) == Ok(true)
        });
        let json =
            tracing_subscriber::fmt::layer().json().flatten_event(true).with_writer(|| Capture);
        tracing::subscriber::set_global_default(
            tracing_subscriber::registry().with(is_wanted).with(json),
        )
        .unwrap();
    });
    CAPTURED.set(Some(Vec::new()));
    let output = future.await;
    let text = String::from_utf8(CAPTURED.take().unwrap()).unwrap();
    (output, text.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}
