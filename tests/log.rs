//! The `log` feature. It has a process to itself, since it applies only without a subscriber.

#![cfg(feature = "log")]

use retry_runtime::{attempt, retry};
use std::io;
use std::sync::Mutex;

struct Logger(Mutex<Vec<String>>);

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.target() == "retry"
    }

    fn log(&self, record: &log::Record<'_>) {
        self.0.lock().unwrap().push(format!("{} {}", record.level(), record.args()));
    }

    fn flush(&self) {}
}

#[retry(name = "ping", jitter = none, idempotent)]
async fn ping(failures: u32) -> io::Result<()> {
    if attempt().unwrap().number > failures {
        Ok(())
    } else {
        Err(io::Error::new(io::ErrorKind::TimedOut, "a\nb"))
    }
}

#[tokio::test(start_paused = true)]
async fn events_reach_a_logger() {
    static LOGGER: Logger = Logger(Mutex::new(Vec::new()));
    log::set_logger(&LOGGER).unwrap();
    log::set_max_level(log::LevelFilter::Debug);
    ping(0).await.unwrap();
    ping(1).await.unwrap();
    let expected = [
        r#"DEBUG succeeded function="ping" attempt=1 max_attempts=5 elapsed_ms=0 total_ms=0 stop="succeeded""#,
        r#"WARN failed, retrying function="ping" attempt=1 max_attempts=5 elapsed_ms=0 total_ms=0 error="a\\nb" wait_ms=1000 server_asked=false"#,
        r#"INFO succeeded function="ping" attempt=2 max_attempts=5 elapsed_ms=0 total_ms=1000 stop="succeeded""#,
    ];
    assert_eq!(*LOGGER.0.lock().unwrap(), expected);
}
