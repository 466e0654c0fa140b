//! Idempotency keys.

use crate::support::{quickly, reset};
use flaky::{Server, Step, client};
use retry_runtime::{IdempotencyKey, Stop, report, retry};
use std::fmt::{self, Display};
use std::io;

#[retry(key = key)]
async fn send(url: &str, key: &dyn Display) -> reqwest::Result<reqwest::Response> {
    let request = client().post(url).header("Idempotency-Key", idempotency_key);
    request.json(&serde_json::json!({ "key": idempotency_key })).send().await
}

#[test]
fn digests_match_their_vectors() {
    // From Python's hashlib, over the documented format. Servers store these: never change them.
    let vectors: [(&[&dyn Display], &str); 5] = [
        (&[], "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"),
        (&[&""], "af5570f5a1810b7af78caf4bc70a660f0df51e42baf91d4de5b2328de0e83dfc"),
        (&[&"ab", &"c"], "601d5476e2ccfe2c87a2bba7a322659734a05749d5b5aa781f513e4912db0d5f"),
        (&[&"a", &"bc"], "3fafa1cf2f19a7c1129beb20cf0983f73a489a221fc0dd2f16d1be292d089205"),
        (&[&"订单 17", &-5], "630dc55dbf57fd260f455ce1f698673520ec3855bf129a969d467fd62a5306f8"),
    ];
    for (fields, digest) in vectors {
        assert_eq!(IdempotencyKey::digest(fields).as_str(), digest);
    }
}

#[tokio::test]
async fn any_text_reaches_the_server_as_one_header() {
    let server = Server::start().await;
    let (longest, too_long) = ("k".repeat(255), "k".repeat(256));
    let as_is = ["order-17", "~!\"\\", &longest].map(|text| (text, text.to_owned()));
    let digested = ["订单17", "a b", " ", "a\r\nX-Admin: 1", "\u{7f}", &too_long];
    let digested = digested.map(|text| (text, IdempotencyKey::digest(&[&text]).to_string()));
    for (index, (text, sent)) in as_is.into_iter().chain(digested).enumerate() {
        let path = format!("/{index}");
        let url = server.script(&path, [Step::reset(), Step::ok("")]);
        quickly(send(&url, &text)).await.0.unwrap();
        send(&url, &IdempotencyKey::new(text)).await.unwrap();
        assert_eq!(server.hits(&path), 3);
        for request in server.requests(&path) {
            assert_eq!(
                (request.header("Idempotency-Key"), request.header("X-Admin")),
                (Some(&*sent), None)
            );
            assert_eq!(
                serde_json::from_slice::<serde_json::Value>(&request.body).unwrap()["key"],
                sent
            );
        }
    }
}

#[tokio::test]
async fn an_empty_or_unprintable_key_runs_once() {
    struct Broken;
    impl Display for Broken {
        fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
            Err(fmt::Error)
        }
    }
    let server = Server::start().await;
    let url = server.script("/", [Step::reset()]);
    for key in [&"" as &dyn Display, &Broken, &IdempotencyKey::digest(&[&Broken])] {
        let (_, report) = quickly(send(&url, key)).await;
        assert_eq!((report.attempts(), report.stop()), (1, Some(Stop::Unrepeatable)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_random_key_is_a_uuid_and_is_made_once() {
    #[retry(key = IdempotencyKey::random())]
    async fn write(seen: &mut Vec<IdempotencyKey>) -> io::Result<()> {
        seen.push(idempotency_key.clone());
        Err(reset())
    }
    let mut keys = std::collections::HashSet::new();
    for _ in 0..50 {
        let mut seen = Vec::new();
        assert_eq!(report(write(&mut seen)).await.1.attempts(), 5);
        let key = seen[0].as_ref();
        assert_eq!(key.split('-').map(str::len).collect::<Vec<_>>(), [8, 4, 4, 4, 12]);
        assert!(&key[14..15] == "4" && "89ab".contains(&key[19..20]), "{key}");
        keys.extend(seen);
    }
    assert_eq!(keys.len(), 50);
}

#[test]
fn quoting_escapes_and_debugging_hides() {
    let key = IdempotencyKey::new(r#"a"b\c"#);
    assert_eq!(key.quoted(), r#""a\"b\\c""#);
    assert_eq!(format!("{key:?}"), "IdempotencyKey { .. }");
    assert!(http::HeaderValue::try_from(&key).unwrap().is_sensitive());
}

#[tokio::test]
async fn an_argument_can_have_the_keys_name() {
    #[retry(key = idempotency_key)]
    async fn write(idempotency_key: String) -> io::Result<String> {
        let idempotency_key = idempotency_key.quoted();
        Ok(idempotency_key)
    }
    assert_eq!(write("17".into()).await.unwrap(), "\"17\"");
}

#[test]
fn parts_and_uuids_match_their_vectors() {
    // From Python's hashlib and uuid, over the documented formats. Never change them.
    let key = IdempotencyKey::new("order-17");
    assert_eq!(
        key.part("refund").as_str(),
        "b8013f9af10a70396c6f4418da9a1415c2c904f4441d5612361ee8ccbd5e83a6"
    );
    assert_eq!(key.uuid().as_str(), "e9a9ccab-7aae-414d-9b5d-a67075bc46f4");
    assert_eq!(key.part(2).uuid().as_str(), "46806adf-1b9e-4080-9b69-cc84506028e0");
    let empty = IdempotencyKey::new("");
    assert_eq!([empty.part("refund"), empty.uuid()], [empty.clone(), empty]);
}
