//! The `metrics` feature, through a real recorder.

use crate::support::Does::{Fail, Succeed};
use crate::support::{Script, secs};
use metrics_util::debugging::{DebugValue, DebuggingRecorder};
use retry_runtime::{Breaker, retry};

#[retry(name = "ping", breaker = breaker, jitter = none, idempotent)]
async fn ping(breaker: &Breaker, script: &Script) -> std::io::Result<()> {
    script.run().await
}

#[tokio::test(start_paused = true)]
async fn attempts_retries_give_ups_waits_and_the_breaker_are_recorded() {
    let recorder = DebuggingRecorder::new();
    let _recording = metrics::set_default_local_recorder(&recorder);
    let (breaker, script) =
        (Breaker::new(3, secs(30)), Script::new([Succeed, Fail, Succeed, Fail]));
    for _ in 0..4 {
        let _ = ping(&breaker, &script).await;
    }
    let describe = |(key, _, _, value): (metrics_util::CompositeKey, _, _, _)| {
        let labels: Vec<_> =
            key.key().labels().map(|label| format!("{}={}", label.key(), label.value())).collect();
        let value = match value {
            DebugValue::Counter(count) => count.to_string(),
            DebugValue::Gauge(level) => level.to_string(),
            DebugValue::Histogram(samples) => format!("{samples:?}"),
        };
        format!("{} {} {value}", key.key().name(), labels.join(","))
    };
    let mut lines: Vec<_> =
        recorder.snapshotter().snapshot().into_vec().into_iter().map(describe).collect();
    lines.sort();
    let expected = [
        "retry_attempts_total function=ping,outcome=success 2",
        "retry_attempts_total function=ping,outcome=transient 4",
        "retry_breaker_state function=ping 2",
        "retry_give_ups_total function=ping,reason=breaker 2",
        "retry_retries_total function=ping 3",
        "retry_wait_seconds function=ping [1.0, 1.0, 2.0]",
    ];
    assert_eq!(lines, expected);
}
