use super::checks::{PERMANENT, Read, TRANSIENT, assert_attempts, assert_attempts_reading, listen};
use super::failing_body;
use crate::support::{get, ms, quickly};
use flaky::{Server, Step, client, client_builder};
use reqwest::Proxy;
use retry_runtime::Verdict;
use std::sync::Arc;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpSocket;

macro_rules! replies {
    ($($name:ident: $attempts:expr, $step:expr;)*) => {$(
        #[tokio::test]
        async fn $name() {
            let (server, http) = (Server::start().await, client());
            let url = server.script("/", [$step]);
            assert_attempts($attempts, || http.get(&url)).await;
        }
    )*};
}

const CHUNKED: &str = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
const GZIP_HEADER: [u8; 20] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];

replies! {
    closed_without_a_reply: TRANSIENT, Step::raw("");
    half_a_status_line: TRANSIENT, Step::raw("HTTP/1.1 20");
    reset_after_the_request: TRANSIENT, Step::reset();
    body_cut_short: TRANSIENT, Step::ok("[1, 2, 3]").cut();
    chunked_body_cut_short: TRANSIENT, Step::raw(format!("{CHUNKED}3\r\n[1,\r\n"));
    gzip_body_cut_short: TRANSIENT, Step::ok(GZIP_HEADER).header("Content-Encoding", "gzip").cut();
    invalid_gzip: PERMANENT, Step::ok("this is not gzip").header("Content-Encoding", "gzip");
    // reqwest hides a compressed body's length, so this can't be told from the next.
    whole_body_of_unfinished_gzip: TRANSIENT, Step::ok(&GZIP_HEADER[..10]).header("Content-Encoding", "gzip");
    gzip_without_a_length_cut_short: TRANSIENT, Step::raw([b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n", &GZIP_HEADER[..10]].concat());
    invalid_chunk_size: TRANSIENT, Step::raw(format!("{CHUNKED}zz\r\n"));
    not_http: PERMANENT, Step::raw("SSH-2.0-OpenSSH_9.2\r\n");
    redirect_loop: PERMANENT, Step::status(302).header("Location", "/");
}

#[tokio::test]
async fn invalid_json_in_a_whole_body() {
    let (server, http) = (Server::start().await, client());
    for body in ["<html>", "[1, 2,", ""] {
        let url = server.script("/", [Step::ok(body)]);
        assert_attempts_reading(PERMANENT, &[Read::Json], &|| http.get(&url)).await;
    }
}

#[tokio::test]
async fn stalled_headers_or_body() {
    let server = Server::start().await;
    let http = client_builder().read_timeout(ms(20)).build().unwrap();
    for step in [Step::hang(), Step::ok("[1, 2, 3]").stalled()] {
        let url = server.script("/", [step]);
        assert_attempts(TRANSIENT, || http.get(&url)).await;
    }
}

#[tokio::test]
async fn connection_refused() {
    // Bound but not listening, so no other test can take the port.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let (url, http) = (format!("http://{}", socket.local_addr().unwrap()), client());
    assert_attempts(TRANSIENT, || http.get(&url)).await;
    let proxied = client_builder().proxy(Proxy::all(&url).unwrap()).build().unwrap();
    assert_attempts(TRANSIENT, || proxied.get(&url)).await;
}

#[tokio::test]
async fn closed_before_the_request() {
    let (address, http) = (listen(|_| async {}).await, client());
    assert_attempts(TRANSIENT, || http.get(format!("http://{address}"))).await;
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn connect_timeout() {
    // Linux ignores new connections to a listener whose backlog is full.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let listener = socket.listen(0).unwrap();
    let address = listener.local_addr().unwrap();
    let _backlog = tokio::net::TcpStream::connect(address).await.unwrap();
    let http = client_builder().connect_timeout(ms(20)).build().unwrap();
    let request = || http.get(format!("http://{address}"));
    let error = request().send().await.unwrap_err();
    assert!(error.is_connect() && error.is_timeout());
    assert_attempts(TRANSIENT, request).await;
}

#[tokio::test]
async fn dns_failure() {
    struct Failing;
    impl reqwest::dns::Resolve for Failing {
        fn resolve(&self, _: reqwest::dns::Name) -> reqwest::dns::Resolving {
            Box::pin(async { Err("no answer".into()) })
        }
    }
    let http = client_builder().dns_resolver(Arc::new(Failing)).build().unwrap();
    assert_attempts(TRANSIENT, || http.get("http://api.invalid")).await;
}

#[tokio::test]
async fn invalid_url_or_header() {
    let (server, http) = (Server::start().await, client());
    assert_attempts(PERMANENT, || http.get("not a url")).await;
    assert_attempts(PERMANENT, || http.get(server.url("/")).header("name", "a\nb")).await;
}

#[tokio::test]
async fn the_callers_own_body_fails() {
    let (server, http) = (Server::start().await, client());
    assert_attempts(PERMANENT, || http.put(server.url("/")).body(failing_body())).await;
}

#[tokio::test]
#[cfg(not(feature = "tls"))]
async fn https_without_tls() {
    let (server, http) = (Server::start().await, client());
    assert_attempts(PERMANENT, || http.get(server.url("/").replace("http:", "https:"))).await;
}

#[tokio::test]
#[cfg_attr(not(feature = "tls"), ignore = "only https is tunnelled")]
async fn proxy_answers_connect() {
    for (reply, attempts) in [
        ("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n", PERMANENT),
        ("HTTP/1.1 502 Bad Gateway\r\n\r\n", TRANSIENT),
        ("", TRANSIENT),
    ] {
        let proxy = listen(move |mut socket| async move {
            assert!(socket.read(&mut [0; 1024]).await.unwrap() > 0);
            socket.write_all(reply.as_bytes()).await.unwrap();
        })
        .await;
        let http =
            client_builder().proxy(Proxy::all(format!("http://{proxy}")).unwrap()).build().unwrap();
        assert_attempts(attempts, || http.get(format!("https://{proxy}"))).await;
    }
}

#[tokio::test]
async fn json_without_a_length_is_retried_only_if_it_ends_early() {
    #[retry_runtime::retry(max = 1, idempotent)]
    async fn by_hand(url: &str) -> anyhow::Result<serde_json::Value> {
        Ok(serde_json::from_slice(&client().get(url).send().await?.bytes().await?)?)
    }
    let (server, http) = (Server::start().await, client());
    let unframed = |body| Step::raw(format!("HTTP/1.1 200 OK\r\n\r\n{body}"));
    for (step, attempts) in [
        (unframed("[1, 2,"), TRANSIENT),
        (unframed("<html>"), PERMANENT),
        (Step::ok("[1,"), PERMANENT),
    ] {
        let url = server.script("/", [step]);
        assert_attempts_reading(attempts, &[Read::Json], &|| http.get(&url)).await;
        assert_eq!(quickly(by_hand(&url)).await.1.attempts(), attempts);
    }
}

#[tokio::test]
#[cfg_attr(not(feature = "tls"), ignore = "without TLS, reqwest can't reach a SOCKS proxy")]
async fn a_socks_proxy_fails() {
    const NO_AUTHENTICATION: [u8; 2] = [5, 0];
    let refusal = |code| vec![NO_AUTHENTICATION.to_vec(), vec![5, code, 0, 1, 0, 0, 0, 0, 0, 0]];
    let (host_unreachable, refused, not_allowed) = (refusal(4), refusal(5), refusal(2));
    let cases = [
        (vec![], TRANSIENT),
        (host_unreachable, TRANSIENT),
        (refused, TRANSIENT),
        (not_allowed, PERMANENT),
        (vec![vec![5, 0xff]], PERMANENT),
    ];
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let mut proxies = vec![(closed.local_addr().unwrap(), TRANSIENT)];
    for (replies, attempts) in cases {
        let proxy = listen(move |mut socket| {
            let replies = replies.clone();
            async move {
                for reply in replies {
                    assert!(socket.read(&mut [0; 512]).await.unwrap() > 0);
                    socket.write_all(&reply).await.unwrap();
                }
            }
        });
        proxies.push((proxy.await, attempts));
    }
    for (proxy, attempts) in proxies {
        let http = client_builder()
            .proxy(Proxy::all(format!("socks5://{proxy}")).unwrap())
            .build()
            .unwrap();
        assert_attempts(attempts, || http.get(format!("http://{proxy}"))).await;
    }
}

#[tokio::test]
async fn the_runtime_of_a_shared_connection_ends() {
    let (server, http) = (Server::start().await, client());
    let url = server.script("/", [Step::ok(""), Step::hang(), Step::ok("again")]);
    let (opened, is_open) = tokio::sync::oneshot::channel();
    let (end, ends) = tokio::sync::oneshot::channel::<()>();
    let (shared, target) = (http.clone(), url.clone());
    std::thread::spawn(move || {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(
            async {
                shared.get(target).send().await.unwrap().bytes().await.unwrap();
                // The connection goes back to the pool in a task of its own.
                tokio::time::sleep(ms(50)).await;
                opened.send(()).unwrap();
                ends.await.unwrap();
            },
        );
    });
    is_open.await.unwrap();
    let ending = async {
        while server.hits("/") < 2 {
            tokio::time::sleep(ms(1)).await;
        }
        end.send(()).unwrap();
    };
    let ((result, report), ()) = tokio::join!(quickly(get(&http, &url)), ending);
    assert_eq!(result.unwrap(), "again");
    assert!(
        report.events()[0].error.as_ref().unwrap().contains("dispatch task is gone"),
        "{report:?}"
    );
}

#[tokio::test]
async fn a_plain_socket_fails() {
    #[retry_runtime::retry(max = 1, idempotent)]
    async fn read(address: &str) -> std::io::Result<u32> {
        tokio::net::TcpStream::connect(address).await?.read_u32().await
    }
    let hangs_up = listen(|_| async {}).await.to_string();
    // A label this long is refused by the resolver itself, so no query leaves the machine.
    let no_such_name = format!("{}.invalid:80", "x".repeat(70));
    for (address, attempts) in
        [(&*hangs_up, TRANSIENT), (&no_such_name, TRANSIENT), ("no port", PERMANENT)]
    {
        assert_eq!(quickly(read(address)).await.1.attempts(), attempts, "{address}");
    }
}

#[tokio::test]
async fn hypers_errors_are_known_in_any_wrapper() {
    #[derive(Debug, thiserror::Error)]
    #[error("some client failed")]
    struct Wrapper(#[source] hyper::Error);
    let server = Server::start().await;
    for (step, verdict) in
        [(Step::raw(""), Verdict::Transient), (Step::raw("SSH-2.0\r\n"), Verdict::Permanent)]
    {
        let url = server.script("/", [step]);
        let socket =
            tokio::net::TcpStream::connect(url.trim_start_matches("http://").trim_end_matches('/'))
                .await
                .unwrap();
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(hyper_util::rt::TokioIo::new(socket))
                .await
                .unwrap();
        tokio::spawn(connection);
        let error = sender.send_request(http::Request::new(String::new())).await.unwrap_err();
        assert_eq!(retry_runtime::classify(&Wrapper(error)), verdict);
    }
}
