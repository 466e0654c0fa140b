//! What never reaches a log or `Interrupted`.

use crate::support::{logged, quickly, reset};
use anyhow::Context;
use flaky::{Server, Step};
use retry_runtime::{Interrupted, attempt, report, retry};

/// Fails with `text` as a cause, and then hangs.
#[retry(max = 1, key = key)]
async fn fail_with(text: &str, key: &str) -> anyhow::Result<String> {
    if attempt().unwrap().number == 2 {
        std::future::pending::<()>().await;
    }
    Err(reset()).context(text.replace("KEY", idempotency_key.as_str()))
}

async fn redacted(text: &str, key: &str) -> String {
    let (result, report) = report(fail_with(text, key)).await;
    let logged = report.events()[0].error.clone().unwrap();
    assert_eq!(
        result.unwrap_err().downcast::<Interrupted>().unwrap().last_failure(),
        Some(&*logged)
    );
    logged.trim_end_matches(": connection reset").to_owned()
}

#[tokio::test(start_paused = true)]
async fn urls_lose_their_secrets_and_nothing_else() {
    let cases = [
        (
            "for url (https://ada:pw@api.test:8443/v1/users?token=s#s): x",
            "for url (https://api.test:8443): x",
        ),
        ("https://api.test/@scope/a@b#s", "https://api.test"),
        ("https://api.test?s", "https://api.test"),
        ("https://s@[::1]:80/a@b", "https://…"),
        (
            "(https://[::1]:80/s) [http://[::1]] http://[::1]/s",
            "(https://[::1]:80) [http://[::1]] http://[::1]",
        ),
        ("https://hooks.test/T0/SECRET.", "https://hooks.test."),
        ("postgres://ada:12/s@db/main failed", "postgres://… failed"),
        ("postgres://ada:my s@db:5432/main failed", "postgres://db:5432 failed"),
        ("postgres://ada:s@s s@db failed", "postgres://db failed"),
        ("postgres://ada:p/s?s@db/main", "postgres://db"),
        ("postgres://ada:p@ss@db/main", "postgres://db"),
        ("a://s@x/1,b://s@y/2?s", "a://x"),
        ("https://a.test/?next=https://s@b.test/s", "https://a.test"),
        (r#"{"url":"https:\/\/ada:s@api.test:80\/a?s=1"}"#, r#"{"url":"https:\/\/api.test:80"}"#),
        ("GET /v1/users?s failed", "GET /v1/users failed"),
        ("GET users?token=s failed", "GET users failed"),
        ("https://api.test/?q=two words&token=s", "https://api.test words"),
        ("why? issue #17 & x=1, R&D/ops", "why? issue #17 & x=1, R&D/ops"),
        (
            "line\r\nERROR forged\u{1b}[0m\u{2028}\u{202e}",
            r"line\r\nERROR forged\u{1b}[0m\u{2028}\u{202e}",
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(redacted(text, "unused").await, expected);
    }
    let url: reqwest::Url = "https://SECRET:SECRET@api.test/SECRET?SECRET#SECRET".parse().unwrap();
    let text = redacted(&format!("{url:?}"), "unused").await;
    assert!(text.contains("api.test") && !text.contains("SECRET"), "{text}");
}

#[tokio::test(start_paused = true)]
async fn keys_are_masked_in_every_form() {
    let cases = [
        ("key KEY is in use", "order-17", "key [key] is in use"),
        ("xKEYx", "order-17", "x[key]x"),
        ("order 50 got a 503 after 150", "50", "order [key] got a 503 after 150"),
        ("KEY, 订单 17, /%E8%AE%A2%e5%8d%95%2017", "订单 17", "[key], [key], /[key]"),
        (r#""a\"b\/c""#, r#"a"b/c"#, r#""[key]""#),
        ("100%41", "100%41", "[key]"),
        (r"a\b \/b", "ab", r"a\b \/b"),
    ];
    for (text, key, expected) in cases {
        assert_eq!(redacted(text, key).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn an_inner_key_stays_out_of_the_enclosing_calls_log() {
    #[retry(max = 0, key = key)]
    async fn inner(key: &str) -> anyhow::Result<()> {
        anyhow::bail!("{idempotency_key} is in use")
    }
    #[retry(idempotent)]
    async fn middle() -> anyhow::Result<()> {
        inner("order-16").await.unwrap_err();
        inner("order-17").await
    }
    #[retry(idempotent)]
    async fn outer() -> anyhow::Result<()> {
        middle().await
    }
    let (_, logs) = logged(outer()).await;
    assert_eq!(
        logs.iter().map(|event| &event["error"]).collect::<Vec<_>>(),
        ["[key] is in use"; 4]
    );
}

#[tokio::test(start_paused = true)]
async fn long_text_is_cut_at_one_kib() {
    let password = format!(
        "https://api.test/?{} https://ada:{}@api.test/",
        "q".repeat(16_000),
        "SECRET".repeat(999)
    );
    for flood in
        ["x".repeat(5_000_000), "界".repeat(400), "\n".repeat(600), "a://".repeat(9000), password]
    {
        let text = redacted(&flood, "unused").await;
        assert!(text.len() <= 1024 && text.ends_with('…') && !text.contains("SECRET"), "{text}");
    }
    assert_eq!(redacted(&"x".repeat(2000), "unused").await.len(), 1024);
    let long_query = format!("https://api.test/?{} at https://api.test", "q".repeat(8000));
    assert_eq!(redacted(&long_query, "unused").await, "https://api.test at https://api.test");
    let cut_later = format!("https://api.test then https://api.test/?{}", "q".repeat(20_000));
    assert_eq!(redacted(&cut_later, "unused").await, "https://api.test then https://api.test…");
    let fitting = "x".repeat(1024 - ": connection reset".len());
    assert_eq!(redacted(&fitting, "unused").await, fitting);
}

#[tokio::test]
async fn a_real_request_leaks_nothing() {
    #[retry(max = 1, key = secret)]
    async fn call(url: &str, secret: &str) -> anyhow::Result<reqwest::Response> {
        let sent =
            flaky::client().post(url).header("Idempotency-Key", idempotency_key).send().await;
        sent.and_then(reqwest::Response::error_for_status).with_context(|| format!("calling {url}"))
    }
    let server = Server::start().await;
    let forged = Step::raw("HTTP/1.1 503 \tSECRET reason\r\nContent-Length: 0\r\n\r\n");
    let url = server.script("/SECRET", [Step::reset(), forged]).replace("//", "//SECRET:SECRET@")
        + "?token=SECRET#SECRET";
    let (_, logs) = logged(quickly(call(&url, "SECRET-key"))).await;
    assert_eq!(logs.len(), 2);
    for event in logs.iter().map(ToString::to_string) {
        assert!(event.contains("127.0.0.1") && !event.contains("SECRET"), "{event}");
    }
}

#[tokio::test]
async fn an_error_without_display_shows_no_fields() {
    #[derive(Debug)]
    #[expect(dead_code)]
    struct BadPassword(&'static str);
    struct Opaque;
    #[retry(when = |_| false, on_interrupt = |_| unreachable!(), idempotent)]
    async fn debug() -> Result<(), BadPassword> {
        Err(BadPassword("SECRET"))
    }
    #[retry(when = |_| false, on_interrupt = |_| unreachable!(), idempotent)]
    async fn opaque() -> Result<(), Opaque> {
        Err(Opaque)
    }
    assert_eq!(report(debug()).await.1.events()[0].error.as_deref(), Some("BadPassword"));
    assert!(report(opaque()).await.1.events()[0].error.as_ref().unwrap().ends_with("::Opaque"));
}

#[tokio::test]
async fn no_text_of_a_response_is_logged() {
    #[derive(Debug, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    #[expect(dead_code)]
    struct Quota {
        limit: u32,
        plan: Option<Plan>,
        #[serde(default, deserialize_with = "quoting")]
        note: (),
    }
    #[derive(Debug, serde::Deserialize)]
    enum Plan {
        Free,
    }
    fn quoting<'de, D: serde::Deserializer<'de>>(input: D) -> Result<(), D::Error> {
        Err(serde::de::Error::custom(<String as serde::Deserialize>::deserialize(input)?))
    }
    #[retry(max = 0, idempotent)]
    async fn read(url: &str, is_by_hand: bool) -> anyhow::Result<Quota> {
        let response = flaky::client().get(url).send().await?;
        if is_by_hand {
            Ok(serde_json::from_str(&response.text().await?)?)
        } else {
            response.json().await.context("reading")
        }
    }
    let server = Server::start().await;
    let long = format!(r#"{{"limit": "{}"}}"#, "SECRET".repeat(9000));
    let cases = [
        (r#"{"limit": "SECRET, expected SECRET"}"#, "expected u32 at line 1"),
        (r#"{"limit": -7357}"#, "expected u32"),
        (r#"{"plan": "SECRET"}"#, "expected `Free`"),
        (r#"{"SECRET": 1}"#, "unknown field"),
        (r#"{"note": "SECRET"}"#, "invalid data at line 1"),
        (&long, "invalid type"),
        ("{}", "missing field `limit`"),
    ];
    for (body, kept) in cases {
        for is_by_hand in [false, true] {
            let (_, report) = report(read(&server.script("/", [Step::ok(body)]), is_by_hand)).await;
            let text = report.events()[0].error.as_ref().unwrap();
            assert!(
                text.contains(kept) && !text.contains("SECRET") && !text.contains("-7357"),
                "{text}"
            );
        }
    }
}

#[tokio::test]
async fn a_url_in_a_name_or_without_its_scheme_is_cut_too() {
    #[retry_runtime::retry(max = 0, name = format!("open {url}"), idempotent)]
    async fn open(url: &str) -> reqwest::Result<()> {
        flaky::client().get(url).send().await.map(drop)
    }
    for (url, shown) in [
        ("ftp://ada:SECRET@localhost/SECRET", "ftp://localhost"),
        ("ada:SECRET@localhost/SECRET", "localhost"),
        ("localhost:80/botSECRET/", "localhost:80"),
    ] {
        let (_, report) = retry_runtime::report(open(url)).await;
        assert_eq!(report.events()[0].function, format!("open {shown}"));
        assert!(!format!("{report:?}").contains("SECRET"), "{report:?}");
    }
}
