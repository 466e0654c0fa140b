//! A write is never repeated without its key, however it is spelt.

use crate::support::{get, logged, ms, quickly, reset};
use flaky::{Server, Step, client};
use reqwest::{Client, Method, RequestBuilder, Response};
use retry_runtime::{
    Interrupted, Limit, Stop, attempt, no_retry, observe, progress, report, retry,
};
use std::io;

#[retry(max = 2, idempotent)]
async fn any(request: &RequestBuilder) -> reqwest::Result<Response> {
    request.try_clone().unwrap().send().await?.error_for_status()
}

#[observe]
async fn send(request: RequestBuilder) -> reqwest::Result<Response> {
    request.send().await?.error_for_status()
}

#[tokio::test]
async fn a_write_is_repeated_only_if_it_is_safe_keyed_or_refused() {
    let (server, http) = (Server::start().await, client());
    let moved =
        || Step::status(303).header("Location", server.script("/busy", [Step::status(429)]));
    let cases = [
        (Method::POST, None, Step::status(503), 1),
        (Method::PATCH, None, Step::reset(), 1),
        (Method::POST, Some(""), Step::status(503), 1),
        (Method::POST, None, moved(), 1),
        (Method::POST, None, Step::status(429), 3),
        (Method::POST, Some("k"), Step::status(503), 3),
        (Method::PUT, None, Step::status(503), 3),
        (Method::DELETE, None, Step::reset(), 3),
    ];
    for (method, key, step, attempts) in cases {
        let request = http.request(method.clone(), server.script("/", [step]) + "#part");
        let request =
            key.iter().fold(request, |request, key| request.header("Idempotency-Key", *key));
        let ((_, report), logs) = logged(quickly(any(&request))).await;
        assert_eq!(report.attempts(), attempts, "{method} {key:?}");
        let message = logs.last().unwrap()["message"].as_str().unwrap();
        assert_eq!(
            message.contains("without a key may have been applied; use `key = ..`"),
            attempts == 1
        );
    }
}

#[tokio::test]
async fn a_write_holds_back_every_enclosing_attempt_unless_its_own_body_gives_a_reason() {
    #[retry(max = 1, idempotent = "a search")]
    async fn search(request: &RequestBuilder) -> reqwest::Result<Response> {
        send(request.try_clone().unwrap()).await
    }
    #[retry(max = 1, timeout = "300ms", idempotent = "only its own writes")]
    async fn outer(first: impl AsyncFn() -> reqwest::Result<Response>) -> anyhow::Result<()> {
        first().await?;
        Err(reset().into())
    }
    let (server, http) = (Server::start().await, client());
    let request = http.post(server.script("/", [Step::ok("")]));
    assert_eq!(
        quickly(outer(async || any(&request).await)).await.1.stop(),
        Some(Stop::Unrepeatable)
    );
    assert_eq!(
        quickly(outer(async || search(&request).await)).await.1.stop(),
        Some(Stop::Attempts)
    );
    let hung = http.post(server.script("/hung", [Step::hang()]));
    assert_eq!(quickly(outer(async || any(&hung).await)).await.1.stop(), Some(Stop::Unrepeatable));
}

#[tokio::test]
async fn two_requests_with_one_key_are_logged_as_an_error() {
    #[retry(key = url)]
    async fn twice(url: &str, bodies: [&'static str; 2], has_parts: bool) -> reqwest::Result<()> {
        for body in bodies {
            let key = if has_parts { idempotency_key.part(body) } else { idempotency_key.clone() };
            client().post(url).header("Idempotency-Key", key).body(body).send().await?;
        }
        Ok(())
    }
    let server = Server::start().await;
    let url = server.script("/", [Step::ok("")]);
    for (bodies, has_parts, errors) in
        [(["a", "b"], false, 1), (["a", "a"], false, 0), (["a", "b"], true, 0)]
    {
        let (_, logs) = logged(twice(&url, bodies, has_parts)).await;
        assert_eq!(logs.iter().filter(|event| event["level"] == "ERROR").count(), errors);
    }
}

#[retry(max = 0, key = key)]
async fn keyed(key: u32, made: &mut Vec<String>) -> io::Result<()> {
    made.push(idempotency_key.to_string());
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_retry_must_repeat_its_keys_before_it_uses_new_ones() {
    const PROGRESS: u32 = 0;
    #[retry(max = 0, idempotent)]
    async fn middle(key: u32, made: &mut Vec<String>) -> io::Result<()> {
        keyed(key, made).await
    }
    #[retry(max = 1, idempotent)]
    async fn outer(plans: [&[u32]; 2], made: &mut Vec<String>) -> io::Result<()> {
        let is_retry = !made.is_empty();
        for &key in plans[usize::from(is_retry)] {
            if key == PROGRESS { progress() } else { middle(key, made).await? }
        }
        if is_retry { Ok(()) } else { Err(reset()) }
    }
    let cases: [([&[u32]; 2], &str, bool); 5] = [
        ([&[1], &[2]], "1", false),
        ([&[1, 2], &[2, 3]], "122", false),
        ([&[1, 2], &[2, 1, 3]], "12213", true),
        ([&[1, 1], &[1, 1, 2]], "11112", true),
        ([&[1, PROGRESS, 2], &[2, 3]], "1223", true),
    ];
    for (plans, expected, is_ok) in cases {
        let mut made = Vec::new();
        let (result, report) = report(outer(plans, &mut made)).await;
        assert_eq!((&*made.concat(), result.is_ok()), (expected, is_ok));
        if let Err(error) = result {
            assert_eq!(
                (Interrupted::find(&error).unwrap().limit(), report.stop()),
                (Limit::Key, Some(Stop::Unrepeatable))
            );
        }
    }
}

#[tokio::test]
async fn a_header_that_is_made_anew_is_not_sent_again() {
    #[retry(idempotent)]
    async fn pay(method: &Method, url: &str) -> reqwest::Result<Response> {
        client()
            .request(method.clone(), url)
            .header("Idempotency-Key", rand::random::<u64>())
            .send()
            .await
    }
    let server = Server::start().await;
    let (_, report) = quickly(pay(&Method::POST, &server.script("/", [Step::status(503)]))).await;
    assert_eq!((server.hits("/"), report.stop()), (1, Some(Stop::Unrepeatable)));
}

#[tokio::test(start_paused = true)]
async fn keys_that_cannot_be_checked_are_not_repeated() {
    #[retry(key = key, when = |()| true)]
    async fn foreign(key: u32) -> Result<String, ()> {
        Ok(idempotency_key.to_string())
    }
    #[retry(idempotent)]
    async fn outer(keys: u32) -> io::Result<()> {
        if keys == 0 {
            foreign(attempt().unwrap().number).await.unwrap();
        }
        for key in 0..keys {
            keyed(key, &mut Vec::new()).await?;
        }
        Err(reset())
    }
    for keys in [0, 65_537] {
        assert_eq!(report(outer(keys)).await.1.stop(), Some(Stop::Unrepeatable));
    }
}

#[tokio::test(start_paused = true)]
async fn no_retry_holds_through_timeouts_progress_and_enclosing_calls() {
    #[retry(timeout = "1s", idempotent)]
    async fn show(shown: &mut u32) -> io::Result<()> {
        no_retry();
        *shown += 1;
        progress();
        std::future::pending().await
    }
    let mut shown = 0;
    assert!(retry_runtime::retrying!(idempotent, async || show(&mut shown).await).await.is_err());
    assert_eq!(shown, 1);
}

#[tokio::test(start_paused = true)]
async fn when_is_asked_about_a_cut_attempt() {
    #[retry(timeout = "1s", when = |error| error.kind() == allowed, idempotent)]
    async fn commit(allowed: io::ErrorKind, rows: &mut u32) -> io::Result<()> {
        *rows += 1;
        tokio::time::sleep(ms(1200)).await;
        Ok(())
    }
    for (allowed, expected) in [(io::ErrorKind::Deadlock, 1), (io::ErrorKind::TimedOut, 5)] {
        let mut rows = 0;
        assert_eq!(commit(allowed, &mut rows).await.unwrap_err().kind(), io::ErrorKind::TimedOut);
        assert_eq!(rows, expected);
    }
}

#[tokio::test]
async fn may_have_applied_is_false_only_after_refusals_that_were_seen() {
    async fn unseen(request: RequestBuilder) -> reqwest::Result<()> {
        request.send().await?.error_for_status().map(drop)
    }
    #[retry(key = url)]
    async fn pay(http: &Client, url: &str, then: &str, is_seen: bool) -> anyhow::Result<()> {
        let request = http.post(url).header("Idempotency-Key", idempotency_key);
        if is_seen {
            let is_ok = request.send().await?.status().is_success();
            anyhow::ensure!(is_ok, "declined");
        } else {
            unseen(request).await?;
        }
        get(http, then).await?;
        Ok(())
    }
    let (server, http) = (Server::start().await, client());
    let moved = |to: String| Step::status(303).header("Location", to);
    let cases = [
        (Step::status(402), true, false),
        (Step::status(429), true, false),
        (Step::status(402), false, true),
        (Step::status(409), true, true),
        (moved(server.script("/busy", [Step::status(429)])), true, true),
        (moved("ftp://127.0.0.1/receipt".into()), true, true),
        (Step::ok(""), true, true),
        (Step::ok(""), false, true),
    ];
    for (index, (step, is_seen, expected)) in cases.into_iter().enumerate() {
        let (result, report) =
            quickly(pay(&http, &server.script("/", [step]), &server.url("/missing"), is_seen))
                .await;
        assert_eq!((result.is_err(), report.may_have_applied()), (true, expected), "case {index}");
    }
    let cases =
        [(Method::PUT, 503, Some(true)), (Method::PUT, 404, Some(false)), (Method::GET, 503, None)];
    for (method, status, expected) in cases {
        let (_, report) =
            quickly(any(&http.request(method, server.script("/", [Step::status(status)])))).await;
        assert_eq!(report.events().last().unwrap().may_have_applied, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn the_safe_twins_of_refused_code_compile() {
    use std::collections::HashMap;
    use std::io::{Read, Write};
    struct Blog(HashMap<u32, String>);
    impl Blog {
        fn post(&self, id: u32) -> usize {
            self.0.get(&id).map_or(0, String::len)
        }
    }
    #[retry(resumes = [out], idempotent)]
    async fn call(
        (blog, id, method): (&mut Blog, u32, &Method),
        mut bytes: &[u8],
        numbers: impl Iterator<Item = usize> + Clone,
        field: String,
        out: &mut impl Write,
    ) -> io::Result<usize> {
        let is_write =
            *method == Method::POST || Method::PATCH == *method || matches!(*method, Method::POST);
        let also = match *method {
            Method::POST | Method::PATCH => 9,
            _ => usize::from(is_write),
        };
        let body = serde_json::json!({ field: 1 }).to_string().len();
        let total = blog.post(1)
            + blog.post(id)
            + bytes.read_to_end(&mut Vec::new())?
            + numbers.sum::<usize>();
        if attempt().unwrap().number == 1 {
            out.write_all(b"!").and(Err(reset()))
        } else {
            Ok(total + also + body)
        }
    }
    let (mut blog, mut out) = (Blog(HashMap::from([(1, "a".into())])), Vec::new());
    let total =
        call((&mut blog, 1, &Method::GET), b"abc", 1..4, "x".into(), &mut out).await.unwrap();
    assert_eq!((total, &*out), (18, &b"!"[..]));
}
