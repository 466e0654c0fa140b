//! `set_retries_enabled` holds for a whole process, so this test has its own.

use retry_runtime::{Stop, report, retry};
use std::cell::Cell;
use std::io;
use std::time::Duration;

include!(concat!(env!("OUT_DIR"), "/", "Turn retries off in an incident", ".rs"));

#[retry(backoff = fixed, jitter = none, idempotent)]
async fn fail() -> io::Result<()> {
    Err(io::ErrorKind::ConnectionReset.into())
}

#[retry(backoff = fixed, jitter = none, until = |count| *count == 4, idempotent)]
async fn poll(count: &Cell<u32>) -> io::Result<u32> {
    count.set(count.get() + 1);
    Ok(count.get())
}

#[tokio::test(start_paused = true)]
async fn it_stops_calls_under_way_and_new_ones_but_no_polling() {
    let (are_enabled, watched) = watch::channel(true);
    tokio::spawn(follow(watched));
    let switch = async {
        tokio::time::sleep(Duration::from_millis(1500)).await;
        are_enabled.send_replace(false);
    };
    let count = Cell::new(0);
    let ((failed, under_way), polled, ()) = tokio::join!(report(fail()), poll(&count), switch);
    assert_eq!(failed.unwrap_err().kind(), io::ErrorKind::ConnectionReset);
    assert_eq!(
        (under_way.attempts(), under_way.stop(), polled.unwrap()),
        (2, Some(Stop::Disabled), 4)
    );
    assert_eq!(report(fail()).await.1.attempts(), 1);
    are_enabled.send_replace(true);
    tokio::task::yield_now().await;
    assert_eq!(report(fail()).await.1.attempts(), 5);
}
