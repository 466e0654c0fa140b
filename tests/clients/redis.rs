//! The recipe for a client that has no feature, as `docs/clients.md` shows it.

use retry_runtime::testing::blocking::skip_waits;
use retry_runtime::{Classify, report_blocking, retry};
use std::io::{Read, Write};
use std::net::TcpListener;

#[derive(Debug, thiserror::Error, Classify)]
enum AppError {
    #[error(transparent)]
    Redis(
        #[from]
        #[classify(with = is_passing)]
        redis::RedisError,
    ),
}

fn is_passing(error: &redis::RedisError) -> bool {
    error.is_io_error() || matches!(error.code(), Some("LOADING" | "TRYAGAIN" | "CLUSTERDOWN"))
}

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
                socket.write_all("+OK\r\n".repeat(text.matches('*').count()).as_bytes()).unwrap();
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
