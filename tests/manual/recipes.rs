use crate::{Server, Step, client, quickly, seconds, serve, throttled};

mod own_error {
    use super::*;
    printed!("Use your own error type");

    #[tokio::test]
    async fn works() {
        let (_server, url) =
            serve([Step::ok("moving"), throttled(), Step::status(403).body("no")]).await;
        let (result, report) = quickly(balance(&client(), &url)).await;
        assert!(matches!(result, Err(ApiError::Refused(text)) if text == "no"));
        assert!(matches!(seconds(&report)[..], [0, 20..=22]));
    }
}

mod helper {
    use super::*;
    printed!("Send from a helper");

    #[tokio::test]
    async fn works() {
        let (_server, url) = serve([throttled(), Step::ok("ada")]).await;
        let (result, report) = quickly(profile(&client(), &url)).await;
        assert!(result.unwrap() == "ada" && matches!(seconds(&report)[..], [20..=22]));
    }
}

mod polling {
    use super::*;
    printed!("Poll until a job is done");

    #[tokio::test]
    async fn works() {
        let (_server, url) = serve([Step::ok("busy"), Step::status(503), Step::ok("done")]).await;
        assert_eq!(quickly(export_state(&client(), &url)).await.0.unwrap(), "done");
        let (server, url) = serve([Step::ok("busy")]).await;
        assert_eq!(quickly(export_state(&client(), &url)).await.0.unwrap(), "busy");
        assert_eq!(server.hits("/"), 61);
    }
}

mod token {
    use super::*;
    printed!("Refresh a token once");

    #[tokio::test]
    async fn works() {
        let server = Server::start().await;
        server.script("/token", [Step::ok("new"), Step::ok("revoked")]);
        let url = server.route("/", |request| {
            Step::status(if request.header("Authorization") == Some("Bearer new") {
                200
            } else {
                401
            })
        });
        let mut api = Api { http: client(), url, token: "old".into(), is_fresh: false };
        let (result, report) = retry_runtime::report(api.profile()).await;
        assert!(result.is_ok() && report.waits() == [std::time::Duration::ZERO]);
        api.token = "old".into();
        assert!(api.profile().await.is_err() && server.hits("/token") == 2);
        server.script("/", [503, 401, 401].map(Step::status));
        let (_, report) = quickly(api.profile()).await;
        assert_eq!((report.attempts(), server.hits("/token")), (3, 3));
    }
}

mod two_writes {
    use super::*;
    printed!("Make two writes");

    #[tokio::test]
    async fn works() {
        let server = Server::start().await;
        server.script("/refunds", [Step::ok("").charging()]);
        server.script("/charges", [Step::reset().charging(), Step::ok("").charging()]);
        assert!(quickly(exchange(&client(), &server.url(""), 17)).await.0.is_ok());
        assert_eq!(
            (server.hits("/refunds"), server.hits("/charges"), server.charges("")),
            (2, 2, 2)
        );
    }
}

mod swap {
    printed!("Compare and swap");

    #[test]
    fn works() {
        let counter = AtomicU64::new(0);
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| (0..2000).for_each(|_| assert!(increment(&counter).is_ok())));
            }
        });
        assert_eq!(counter.into_inner(), 16_000);
    }
}

mod download {
    use super::*;
    printed!("Resume a download");

    #[tokio::test]
    async fn works() {
        let (server, file) =
            (Server::start().await, (0..=255).cycle().take(1 << 21).collect::<Vec<u8>>());
        let (whole, mut cuts) = (file.clone(), 0..20);
        let url = server.route("/", move |request| {
            let range = request.header("Range").map_or("0-", |range| &range["bytes=".len()..]);
            let from: usize = range.trim_end_matches('-').parse().unwrap();
            let range = format!("bytes {from}-{}/{}", whole.len() - 1, whole.len());
            let step = Step::status(206).header("Content-Range", range).header("ETag", "\"a\"");
            let step = step.body(&whole[from..]);
            if cuts.next().is_some() { step.cut() } else { step }
        });
        let mut out = Vec::new();
        quickly(download(&client(), &url, &mut out)).await.0.unwrap();
        assert!(out == file && server.hits("/") == 21);
    }
}

mod stream {
    use super::*;
    printed!("Retry a stream only before its first token");

    #[tokio::test]
    async fn works() {
        let (server, url) = serve([Step::status(529), Step::ok("Hello!").cut()]).await;
        let mut shown = Vec::new();
        let (result, _) =
            quickly(answer(&client(), &url, |token| shown.extend_from_slice(token))).await;
        assert_eq!((result.is_ok(), &*shown, server.hits("/")), (false, &b"Hel"[..], 2));
    }
}

mod reconnect {
    use super::*;
    printed!("Reconnect for ever, and stop on shutdown");

    #[tokio::test]
    async fn works() {
        use tokio::io::AsyncWriteExt;
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        tokio::spawn(async move {
            for line in ["", "", "a\nha", "lf", "b\n"] {
                listener.accept().await.unwrap().0.write_all(line.as_bytes()).await.unwrap();
            }
        });
        let (shutdown, stored) = (CancellationToken::new(), std::cell::RefCell::new(String::new()));
        let store = async |line: &[u8]| {
            let line = std::str::from_utf8(line).unwrap();
            if line == "b" {
                shutdown.cancel();
            }
            tokio::task::yield_now().await;
            stored.borrow_mut().push_str(line);
        };
        let (result, report) = quickly(consume(&address, shutdown.clone(), store)).await;
        assert!(result.is_ok() && *stored.borrow() == "ab");
        assert!(report.events().iter().map(|event| event.attempt).eq([1, 2, 1, 2, 1]));
    }
}

mod own_loop {
    use super::*;
    printed!("Keep your own loop");

    #[tokio::test]
    async fn works() {
        let lost = || Err(std::io::ErrorKind::ConnectionReset.into());
        let mut messages =
            (0..20).map(|index| if index % 5 < 4 { lost() } else { Ok(String::new()) });
        assert!(quickly(follow(async || messages.next().transpose())).await.0.is_ok());
        let (result, report) = quickly(follow(async || lost().map(Some))).await;
        assert!(result.unwrap_err().is::<std::io::Error>() && report.attempts() == 5);
    }
}

mod block {
    use super::*;
    printed!("Retry a block");

    #[tokio::test]
    async fn works() {
        let (_server, url) = serve([Step::ok("a\nb\n").cut(), Step::ok("a\nb\n")]).await;
        assert_eq!(quickly(count_lines(&client(), &url)).await.0.unwrap(), 2);
    }
}

mod lock {
    printed!("Wait for a file in blocking code");

    #[test]
    fn works() {
        let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("recipe.lock");
        File::create(&path).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(std::time::Duration::from_millis(30));
                std::fs::remove_file(&path).unwrap();
            });
            assert!(take_lock(&path).is_ok());
        });
    }
}

mod policy {
    use super::*;
    printed!("Load the policy from a file");

    #[tokio::test]
    async fn works() {
        let (server, url) = serve([Step::status(503)]).await;
        let settings = Settings { url, ..toml::from_str(FILE).unwrap() };
        assert!(quickly(status(&client(), &settings)).await.0.is_err() && server.hits("/") == 3);
        assert!(toml::from_str::<Settings>(&FILE.replace("250ms", "250s")).is_err());
    }
}

mod guards {
    use super::*;
    printed!("Share a budget and a breaker");

    #[tokio::test]
    async fn works() {
        let (server, url) = serve([Step::status(503)]).await;
        for _ in 0..2 {
            assert!(quickly(invoice(&client(), &url)).await.0.is_err());
        }
        assert_eq!(server.hits("/"), 5);
    }
}

#[cfg(feature = "clients")]
mod layers {
    use super::*;
    printed!("Retry in a middleware or a layer");

    #[tokio::test]
    async fn works() {
        use tower::ServiceExt;
        let (server, url) = serve([Step::status(503)]).await;
        let http = client(flaky::client());
        assert_eq!(quickly(http.get(&url).send()).await.1.attempts(), 5);
        assert_eq!(quickly(http.post(&url).send()).await.1.attempts(), 1);
        assert_eq!(server.hits("/"), 6);
        let dead = tower::service_fn(async |_| http::Response::builder().status(503).body(()));
        assert_eq!(
            quickly(service(dead).oneshot(http::Request::new(String::new()))).await.1.attempts(),
            5
        );
    }
}

#[cfg(feature = "clients")]
mod other_client {
    printed!("Use a client that has no feature");
    use retry_runtime::testing::blocking::skip_waits;
    use retry_runtime::{report_blocking, retry};
    use std::io::{Read, Write};
    use std::net::TcpListener;

    #[retry(idempotent)]
    fn get(client: &redis::Client) -> Result<String, AppError> {
        Ok(redis::cmd("GET").arg("name").query(&mut client.get_connection()?)?)
    }

    #[test]
    fn redis_needs_only_a_function() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client =
            redis::Client::open(format!("redis://{}", listener.local_addr().unwrap())).unwrap();
        std::thread::spawn(move || {
            for reply in ["", "-LOADING wait\r\n", "+Ada\r\n", "-WRONGTYPE no\r\n"] {
                let (mut socket, mut buffer) = (listener.accept().unwrap().0, [0; 512]);
                while let Ok(read @ 1..) = socket.read(&mut buffer) {
                    let text = String::from_utf8_lossy(&buffer[..read]);
                    if text.contains("GET") {
                        socket.write_all(reply.as_bytes()).unwrap();
                        break;
                    }
                    socket
                        .write_all("+OK\r\n".repeat(text.matches('*').count()).as_bytes())
                        .unwrap();
                }
            }
        });
        let call = || report_blocking(|| skip_waits(|| get(&client)));
        let ((first, retried), (second, once)) = (call(), call());
        assert_eq!(
            (&*first.unwrap(), retried.attempts(), second.is_err(), once.attempts()),
            ("Ada", 3, true, 1)
        );
    }
}

mod in_the_body {
    use super::*;
    printed!("Read an error's body");

    #[tokio::test]
    async fn works() {
        let limited =
            Step::status(403).body(r#"{"message": "You have exceeded a secondary rate limit"}"#);
        let spent = Step::status(429).body(r#"{"code": "insufficient_quota"}"#);
        let (proxy, cut) = (Step::status(502).body("<html>"), throttled().body("{}").cut());
        let (_server, url) =
            serve([limited, proxy, cut, spent, Step::status(404).body("{}").cut()]).await;
        assert!(matches!(
            seconds(&quickly(get(&client(), &url)).await.1)[..],
            [60..=66, 0..=2, 20..=22]
        ));
        let (result, report) = quickly(get(&client(), &url)).await;
        assert!(matches!(result, Err(ApiError::Api(404, _))) && report.attempts() == 1);
    }
}

mod giving_up {
    use super::*;
    printed!("Say that you gave up");

    #[tokio::test]
    async fn works() {
        let (_server, url) = serve([Step::status(404), Step::reset()]).await;
        let text = async || quickly(news(&client(), &url)).await.0.unwrap_err().to_string();
        assert!(text().await.contains("404"));
        assert_eq!(text().await, "no answer after 5 attempts");
    }
}

/// `tests/sdk` runs the same call under JavaScript.
mod browser {
    use super::*;
    printed!("Run in a browser");

    #[tokio::test]
    async fn works() {
        let paid = Step::ok("paid").charging();
        let (server, url) = serve([Step::reset().charging(), paid.clone().cut(), paid]).await;
        assert_eq!(quickly(pay(&client(), &url, "order-17")).await.0.unwrap(), "paid");
        assert_eq!((server.hits("/"), server.charges("")), (3, 1));
    }
}

#[cfg(feature = "clients")]
mod service {
    use super::*;
    printed!("Call other services from a handler");

    #[tokio::test]
    async fn works() {
        for (fault, is_retried) in [(Step::status(503), true), (Step::hang(), false)] {
            let (backend, url) = serve([fault]).await;
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            let front = format!("http://{}/", listener.local_addr().unwrap());
            tokio::spawn(axum::serve(listener, app(client(), url)).into_future());
            let answer = client().get(front).header("grpc-timeout", "2S").send().await.unwrap();
            let is_final = answer.headers().contains_key("x-should-retry");
            assert_eq!(
                (answer.status().as_u16(), backend.hits("/") > 1, is_final),
                (502, is_retried, is_retried)
            );
            assert!(backend.requests("/")[0].header("grpc-timeout").is_some());
        }
    }
}

mod hedge {
    use super::*;
    printed!("Hedge a slow read");

    #[tokio::test]
    async fn works() {
        let usual = vec![Step::ok("5 EUR"); 32].into_iter();
        let (_server, url) =
            serve(usual.chain([Step::ok("5 EUR").stalled(), Step::ok("6 EUR")])).await;
        let http = client();
        for _ in 0..32 {
            price(&http, &url).await.unwrap();
        }
        let (result, report) = quickly(price(&http, &url)).await;
        assert_eq!((&*result.unwrap(), report.attempts()), ("6 EUR", 1));
    }
}

mod failover {
    use super::*;
    printed!("Fail over to another endpoint");

    #[tokio::test]
    async fn works() {
        let ((_second, good), http) = (serve([Step::ok("dark mode")]).await, client());
        for fault in [Step::reset(), Step::status(503), Step::hang()] {
            let (first, bad) = serve([fault]).await;
            let calls = (0..100).map(|_| settings(&http, [&bad, &good]));
            assert!(futures_util::future::join_all(calls).await.iter().all(Result::is_ok));
            assert_eq!(first.hits("/"), 100);
        }
    }
}

mod from_backon {
    use super::*;
    printed!("Move from backon");

    #[tokio::test]
    async fn works() {
        let (_server, url) = serve([Step::ok("a"), Step::status(503), Step::ok("b")]).await;
        assert_eq!(before(&client(), &url).await.unwrap(), "a");
        assert_eq!(quickly(after(&client(), &url)).await.0.unwrap(), "b");
    }
}
