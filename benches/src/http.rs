//! Requests per second over loopback, with and without the attribute.

use crate::measure::{median, runtime};
use std::time::Instant;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

async fn bare(http: &reqwest::Client, url: &str) -> reqwest::Result<usize> {
    Ok(http.get(url).send().await?.error_for_status()?.bytes().await?.len())
}

#[retry_runtime::retry(timeout = "10s", idempotent)]
async fn retried(http: &reqwest::Client, url: &str) -> reqwest::Result<usize> {
    Ok(http.get(url).send().await?.error_for_status()?.bytes().await?.len())
}

async fn serve(length: usize) -> anyhow::Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/", listener.local_addr()?);
    let reply =
        format!("HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\n{}", "x".repeat(length));
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            let reply = reply.clone();
            tokio::spawn(async move {
                while socket.read(&mut [0; 1024]).await.is_ok_and(|read| read > 0)
                    && socket.write_all(reply.as_bytes()).await.is_ok()
                {}
            });
        }
    });
    Ok(url)
}

pub fn run() -> anyhow::Result<()> {
    const AT_ONCE: u32 = 16;
    const EACH: u32 = 200;
    println!("| Requests a second | No retry | `#[retry]` |\n|---|---|---|");
    runtime().block_on(async {
        let http = reqwest::Client::builder().no_proxy().build()?;
        for length in [100, 100_000] {
            let url = serve(length).await?;
            let mut rates = [Vec::new(), Vec::new()];
            for round in 0..82 {
                let (started, is_retried) = (Instant::now(), round % 2 == 1);
                let worker = |_| {
                    let (http, url) = (http.clone(), url.clone());
                    async move {
                        for _ in 0..EACH {
                            let read = if is_retried {
                                retried(&http, &url).await
                            } else {
                                bare(&http, &url).await
                            };
                            assert_eq!(read.ok(), Some(length));
                        }
                    }
                };
                (0..AT_ONCE).map(worker).collect::<JoinSet<_>>().join_all().await;
                rates[round % 2].push(f64::from(AT_ONCE * EACH) / started.elapsed().as_secs_f64());
            }
            let [without, with] = rates.map(median);
            println!("| {length} bytes | {without:.0} | {with:.0} |");
        }
        Ok(())
    })
}
