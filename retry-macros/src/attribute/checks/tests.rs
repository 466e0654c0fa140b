//! Which code each check refuses. `tests/ui` shows the errors in full.

use crate::attribute::{expand, expand_block};

/// Asserts that the only error holds `expected`, or that there is none if that is empty.
#[track_caller]
fn assert_error(options: &str, function: &str, expected: &str) {
    let expanded = expand(options.parse().unwrap(), &function.parse().unwrap()).to_string();
    let errors: Vec<_> = expanded.split("compile_error").skip(1).collect();
    let is_right = match errors[..] {
        [] => expected.is_empty(),
        [only] => !expected.is_empty() && only.split('}').next().unwrap().contains(expected),
        _ => false,
    };
    assert!(is_right, "{options} on {function}: {errors:?}");
}

fn with_body(body: &str) -> String {
    format!("async fn f(id: u64) -> R {{ {body} }}")
}

#[test]
fn a_visible_write_needs_a_key() {
    for write in [
        "http.post(url).send()",
        "http.post(url).header(a, b)",
        r#"http.post("/orders")"#,
        "http.post(url())",
        "http.post(a, b)",
        "http.post::<Order>(url)",
        "http.request(Method::POST, url)",
        "let method = Method::POST;",
        "if a != b { send(&http::Method::POST) }",
        "a >= Method::POST",
        "[a = !Method::POST]",
    ] {
        assert_error("idempotent", &with_body(write), "a repeated POST");
        let patch = write.replace("post", "patch").replace("POST", "PATCH");
        assert_error("idempotent", &with_body(&patch), "a repeated PATCH");
        assert_error(r#"idempotent = "a search""#, &with_body(write), "");
    }
}

#[test]
fn what_only_looks_like_a_write_passes() {
    for other in [
        "blog.post(1)",
        "blog.post(id); http.get(url).send()",
        "blog.post",
        "post(url())",
        "a.b.get(url())",
        "Verb::POST",
        "Method::GET",
        "method == Method::POST",
        "method != &http::Method::POST",
        "Method::POST == method",
        "Method::POST != method",
        "matches!(method, Method::POST)",
        "match method { Method::POST => 1 }",
        "match method { Method::POST | Method::PUT => 1 }",
        "match method { Method::POST if id > 0 => 1 }",
    ] {
        assert_error("idempotent", &with_body(other), "");
    }
}

#[test]
fn each_write_needs_a_use_of_the_key() {
    let keyed = |writes, uses| {
        with_body(&("http.post(url).send();".repeat(writes) + &"idempotency_key;".repeat(uses)))
    };
    assert_error("key = id", &keyed(1, 0), "never uses");
    assert_error("key = id", &keyed(2, 1), "2 writes but uses `idempotency_key` once");
    assert_error("key = id", &keyed(3, 2), "3 writes but uses `idempotency_key` 2 times");
    assert_error("key = id", &keyed(2, 2), "");
    assert_error("key = id", &keyed(1, 2), "");
    assert_error("", &keyed(0, 0), "add `idempotent`");
}

#[test]
fn a_key_must_vary() {
    let function = with_body("idempotency_key");
    for form in [
        "X",
        "(X)",
        "&X",
        "-X",
        "X.to_string()",
        "String::from(X)",
        "IdempotencyKey::digest(&[&1, &X])",
        r#"format!("order-{}", X)"#,
        r#"concat!("order-", X)"#,
    ] {
        assert_error(&format!("key = {}", form.replace('X', "7")), &function, "a literal key");
        assert_error(&format!("key = {}", form.replace('X', "id")), &function, "");
    }
    for call in ["7.next()", "Uuid::from(7)", "IdempotencyKey::random()", "next_key!()"] {
        assert_error(&format!("key = {call}"), &function, "");
    }
}

#[test]
fn the_signature_must_fit_the_options() {
    for (options, function, expected) in [
        ("resumes = [out]", "async fn f(out: W) -> R {}", ""),
        ("resumes = [other]", "async fn f(out: W) -> R {}", "there is no `other`"),
        (r#"timeout = "1s""#, "async fn f() -> R {}", ""),
        (r#"timeout = "1s""#, "fn f() -> R {}", "can't cut code that blocks"),
        ("max = 1", "fn f() -> BoxFuture<R> { g() }", "can retry a future only if"),
        ("max = 1", "async fn f() {}", "needs a `Result`"),
        ("max = 1", "async fn f() -> (u8, u8) {}", "needs a `Result`"),
    ] {
        assert_error(&format!("{options}, idempotent"), function, expected);
    }
    let block = expand_block("runtime resumes = [out], idempotent, || f(out)".parse().unwrap());
    assert!(!block.to_string().contains("compile_error"));
}

#[test]
fn the_error_points_at_the_write() {
    let mentions = super::Mentions::of("let method = http::Method::POST;".parse().unwrap());
    assert_eq!(mentions.writes[0].tokens.to_string(), "Method :: POST");
}
