//! Runs the README's example, which `.ci/package` puts beside this file, against loopback.

include!("example.rs");

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    let server = std::thread::spawn(move || {
        let replies = [(503, ""), (200, r#"{"name":"Ada"}"#), (503, ""), (200, r#"{"id":"r-1"}"#)];
        replies.map(|(status, body)| {
            let (mut socket, _) = listener.accept().unwrap();
            let mut lines = BufReader::new(socket.try_clone().unwrap()).lines().map(Result::unwrap);
            let head: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
            let length = body.len();
            write!(
                socket,
                "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
            )
            .unwrap();
            // Closing with the request's body unread would reset the connection.
            lines.for_each(drop);
            head.contains(&"idempotency-key: order-17".to_owned())
        })
    });
    let http =
        retry_runtime::client_builder().no_proxy().resolve("api.example.com", address).build()?;
    assert_eq!(user(&http, 1).await?.name, "Ada");
    assert_eq!(charge(&http, &Order { id: "order-17".into(), cents: 1999 }).await?.id, "r-1");
    assert_eq!(server.join().unwrap(), [false, false, true, true]);
    println!("the README's example ran");
    Ok(())
}
