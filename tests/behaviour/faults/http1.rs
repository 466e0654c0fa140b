use super::{
    PERMANENT, Read, TRANSIENT, assert_attempts, assert_attempts_reading, failing_body, listen,
};
use crate::support::ms;
use flaky::{Server, Step, client, client_builder};
use reqwest::Proxy;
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
    whole_body_of_unfinished_gzip: PERMANENT, Step::ok(&GZIP_HEADER[..10]).header("Content-Encoding", "gzip");
    invalid_chunk_size: PERMANENT, Step::raw(format!("{CHUNKED}zz\r\n"));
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
    for (reply, attempts) in
        [("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n", PERMANENT), ("", TRANSIENT)]
    {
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
