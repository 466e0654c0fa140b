//! The events that a real subscriber gets.

use crate::support::Does::{Fail, FailAfter, FailForGood, Hang, Succeed, SucceedAfter};
use crate::support::{Script, get, logged, ms, quickly, secs, under};
use flaky::{Server, Step};
use retry_runtime::{Policy, policy, report, retry};
use serde_json::{Value, json};
use std::io;

fn column<'a>(logs: &'a [Value], field: &str) -> Vec<&'a Value> {
    logs.iter().map(|event| &event[field]).collect()
}

#[tokio::test(start_paused = true)]
async fn each_attempt_has_one_event_with_its_fields() {
    let script = Script::new([FailAfter(ms(30)), SucceedAfter(ms(20))]);
    let (_, mut logs) = logged(under(policy!(jitter = none), &script)).await;
    for event in &mut logs {
        event.as_object_mut().unwrap().remove("timestamp");
    }
    let function = "behaviour::support::under";
    let expected = [
        json!({ "level": "WARN", "target": "retry", "message": "failed, retrying", "function": function,
            "attempt": 1, "max_attempts": 5, "elapsed_ms": 30, "total_ms": 30,
            "error": "connection reset", "wait_ms": 1000, "server_asked": false }),
        json!({ "level": "INFO", "target": "retry", "message": "succeeded", "function": function,
            "attempt": 2, "max_attempts": 5, "elapsed_ms": 20, "total_ms": 1050, "stop": "succeeded" }),
    ];
    assert_eq!(logs, expected);
}

#[tokio::test(start_paused = true)]
async fn levels_follow_the_outcome() {
    let cases = [
        (Succeed, &["DEBUG"][..]),
        (FailForGood, &["WARN"]),
        (Fail, &["WARN", "ERROR"]),
        (Hang, &["ERROR"]),
    ];
    for (does, levels) in cases {
        let (_, logs) = logged(under(policy!(max = 1), &Script::new([does]))).await;
        assert_eq!(column(&logs, "level"), levels);
    }
}

#[tokio::test(start_paused = true)]
async fn polling_is_not_logged_as_failure() {
    #[retry(max = 1, until = |()| false, idempotent)]
    async fn poll() -> io::Result<()> {
        Ok(())
    }
    let (_, logs) = logged(poll()).await;
    assert_eq!(column(&logs, "level"), ["INFO", "ERROR"]);
    assert_eq!(
        (&logs[0]["message"], &logs[0]["error"]),
        (&json!("not ready, asking again"), &Value::Null)
    );
}

#[tokio::test]
async fn a_status_and_the_servers_wait_are_logged() {
    let server = Server::start().await;
    let url = server.script("/", [Step::status(429).header("Retry-After", "2"), Step::ok("")]);
    let (_, logs) = logged(quickly(get(&flaky::client(), &url))).await;
    assert_eq!((&logs[0]["status"], &logs[0]["server_asked"]), (&json!(429), &json!(true)));
}

#[tokio::test]
async fn an_unknown_cause_is_explained() {
    #[retry(idempotent)]
    async fn call() -> anyhow::Result<()> {
        Err(anyhow::anyhow!("inner").context("outer"))
    }
    let (_, logs) = logged(call()).await;
    assert!(logs[0]["message"].as_str().unwrap().contains("no cause of the error is known"));
    assert_eq!(
        (&logs[0]["stop"], &logs[0]["error"]),
        (&json!("unclassified"), &json!("outer: inner"))
    );
}

#[tokio::test(start_paused = true)]
async fn instrument_spans_the_whole_call_from_above_or_below() {
    #[tracing::instrument(skip_all, err)]
    #[retry(max = 1, idempotent)]
    async fn above(script: &Script) -> io::Result<()> {
        script.run().await
    }
    #[retry(max = 1, idempotent)]
    #[tracing::instrument(skip_all)]
    async fn below(script: &Script) -> io::Result<()> {
        script.run().await
    }
    let script = Script::new([Fail]);
    let (_, logs) = logged(async { above(&script).await.or(below(&script).await) }).await;
    let spans: Vec<_> = logs.iter().map(|event| &event["span"]["name"]).collect();
    assert_eq!(spans, ["above", "above", "below", "below"]);
}

#[tokio::test]
async fn a_function_is_named_by_its_path_or_its_name() {
    struct Api<T>(T);
    impl<T> Api<T> {
        #[retry(idempotent)]
        async fn user<U>(&self, _: U) -> io::Result<()> {
            Ok(())
        }
        #[retry(name = "billing.charge", idempotent)]
        async fn charge(&self) -> io::Result<()> {
            Ok(())
        }
    }

    let api = Api(None::<fn(u8) -> Vec<u8>>);
    let (_, report) = report(async { api.user(vec![1]).await.and(api.charge().await) }).await;
    let names: Vec<_> = report.events().iter().map(|event| event.function).collect();
    assert_eq!(
        names,
        [
            "behaviour::logs::a_function_is_named_by_its_path_or_its_name::Api::user",
            "billing.charge"
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_dropped_write_says_that_it_may_have_landed() {
    #[retry(key = order)]
    async fn write(order: u32, script: &Script) -> io::Result<String> {
        script.run().await.map(|()| idempotency_key.to_string())
    }
    for does in [Hang, Fail] {
        let script = Script::new([does]);
        let (_, logs) =
            logged(async { tokio::time::timeout(ms(100), write(1, &script)).await }).await;
        let last = logs.last().unwrap();
        assert_eq!(
            (&last["stop"], &last["may_have_applied"], &last["level"]),
            (&json!("dropped"), &json!(true), &json!("WARN"))
        );
    }
    let script = Script::new([Hang]);
    let (_, logs) =
        logged(async { tokio::time::timeout(secs(1), under(Policy::DEFAULT, &script)).await })
            .await;
    assert_eq!(logs, [] as [Value; 0]);
}

#[tokio::test]
async fn a_trait_method_is_named_with_its_type_and_trait() {
    trait Ping {
        async fn ping() -> io::Result<()>;
    }
    impl Ping for Vec<u8> {
        #[retry(idempotent)]
        async fn ping() -> io::Result<()> {
            Ok(())
        }
    }
    let name = report(Vec::ping()).await.1.events()[0].function;
    assert!(name.starts_with("<alloc::vec::Vec as ") && name.ends_with("::Ping>::ping"), "{name}");
}

#[tokio::test(start_paused = true)]
async fn a_later_success_is_logged_without_debug() {
    crate::support::LOG_LEVEL.set(tracing::Level::INFO);
    let script = Script::new([Fail, Succeed]);
    let twice =
        async { under(Policy::DEFAULT, &script).await.and(under(Policy::DEFAULT, &script).await) };
    assert_eq!(column(&logged(twice).await.1, "level"), ["WARN", "INFO"]);
}

#[tokio::test]
async fn a_default_method_has_each_types_name() {
    trait Ping {
        #[retry(idempotent)]
        async fn ping() -> io::Result<()> {
            Ok(())
        }
    }
    impl Ping for u8 {}
    impl Ping for bool {}
    let (_, report) = report(async { u8::ping().await.and(bool::ping().await) }).await;
    let names: Vec<_> = report.events().iter().map(|event| event.function).collect();
    assert!(names[0].starts_with("<u8 as ") && names[1].starts_with("<bool as "), "{names:?}");
}

#[tokio::test]
async fn a_name_can_be_made_at_run_time() {
    #[retry(name = format!("feed.{topic}"), idempotent)]
    async fn poll(topic: &str) -> io::Result<()> {
        Ok(())
    }
    let name = async |topic| report(poll(topic)).await.1.events()[0].function;
    assert_eq!([name("news").await, name("a\nb").await], ["feed.news", r"feed.a\nb"]);
    assert_eq!(name("x".repeat(999).leak()).await.len(), 200);
}
