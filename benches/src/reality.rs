//! The storm model's two main cases, on real sockets, threads and time.

use crate::nginx::{self, Nginx};
use anyhow::Context;
use backon::{ExponentialBuilder, Retryable};
use reqwest::Client;
use reqwest_retry::RetryTransientMiddleware;
use reqwest_retry::policies::ExponentialBackoff;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

const CONTENDERS: [&str; 4] = ["`#[retry]`", "`budget = none`", "backon", "reqwest-retry"];

async fn get(http: &Client, url: &str) -> reqwest::Result<()> {
    http.get(url).send().await?.error_for_status()?.bytes().await.map(drop)
}

#[retry_runtime::retry(idempotent)]
async fn ours(http: &Client, url: &str) -> reqwest::Result<()> {
    http.get(url).send().await?.error_for_status()?.bytes().await.map(drop)
}

#[retry_runtime::retry(budget = none, idempotent)]
async fn plain(http: &Client, url: &str) -> reqwest::Result<()> {
    http.get(url).send().await?.error_for_status()?.bytes().await.map(drop)
}

/// Each has 4 retries, jitter and a first wait of about 1 s. Gives the time of a call that succeeds.
async fn call(contender: usize, http: Client, url: String) -> Option<Duration> {
    let started = Instant::now();
    let is_ok = match contender {
        0 => ours(&http, &url).await.is_ok(),
        1 => plain(&http, &url).await.is_ok(),
        2 => (|| get(&http, &url))
            .retry(ExponentialBuilder::new().with_max_times(4).with_jitter())
            .await
            .is_ok(),
        _ => {
            let retries = RetryTransientMiddleware::new_with_policy(
                ExponentialBackoff::builder().build_with_max_retries(4),
            );
            let http = reqwest_middleware::ClientBuilder::new(http).with(retries).build();
            http.get(url).send().await.is_ok_and(|response| response.status().is_success())
        }
    };
    is_ok.then(|| started.elapsed())
}

/// The percentage that succeeded, and their times in order.
fn successes(calls: Vec<Option<Duration>>) -> (f64, Vec<Duration>) {
    let count = calls.len();
    let mut times: Vec<_> = calls.into_iter().flatten().collect();
    times.sort();
    (100.0 * times.len() as f64 / count as f64, times)
}

async fn outage(contender: usize) -> anyhow::Result<String> {
    const GAP: Duration = Duration::from_millis(10);
    const ANSWER: Duration = Duration::from_millis(200);
    let (started, refused) = (Instant::now(), Arc::new(AtomicU32::new(0)));
    let down = started + Duration::from_secs(1)..started + Duration::from_secs(6);
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/", listener.local_addr()?);
    let (counter, fault) = (Arc::clone(&refused), down.clone());
    let server = tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            let (counter, fault) = (Arc::clone(&counter), fault.clone());
            tokio::spawn(async move {
                while socket.read(&mut [0; 1024]).await? > 0 {
                    let is_down = fault.contains(&Instant::now());
                    counter.fetch_add(is_down.into(), Relaxed);
                    sleep(if is_down { GAP } else { ANSWER }).await;
                    let status = if is_down { 503 } else { 200 };
                    socket
                        .write_all(
                            format!("HTTP/1.1 {status} X\r\nContent-Length: 0\r\n\r\n").as_bytes(),
                        )
                        .await?;
                }
                std::io::Result::Ok(())
            });
        }
    });
    let (http, mut measured, mut others) =
        (Client::builder().no_proxy().build()?, JoinSet::new(), JoinSet::new());
    for due in (0..1000).map(|index| started + GAP * index) {
        sleep_until(due).await;
        let calls = if down.contains(&due) { &mut measured } else { &mut others };
        calls.spawn(call(contender, http.clone(), url.clone()));
    }
    let load = f64::from(refused.load(Relaxed)) / measured.len() as f64;
    let (percent, times) = successes(measured.join_all().await);
    server.abort();
    let slow = times.get(times.len() * 9 / 10).context("no call succeeded")?;
    Ok(format!("{load:.2}x, {percent:.1}%, 90% in {:.1} s", slow.as_secs_f64()))
}

async fn rate_limit(contender: usize) -> anyhow::Result<String> {
    const CALLS: usize = 800;
    let nginx =
        Nginx::start("limit_req zone=all burst=50 nodelay; limit_req_status 429; empty_gif;")
            .await?;
    let (folder, address) = (&nginx.folder, nginx.address);
    let (http, started) = (Client::builder().no_proxy().build()?, Instant::now());
    let calls: JoinSet<_> =
        (0..CALLS).map(|_| call(contender, http.clone(), format!("http://{address}/"))).collect();
    let (percent, took) = (successes(calls.join_all().await).0, started.elapsed().as_secs_f64());
    let load = std::fs::read_to_string(folder.path().join("requests"))?.lines().count() as f64
        / CALLS as f64;
    Ok(format!("{load:.2}x, {percent:.1}%, done in {took:.1} s"))
}

pub fn run() -> anyhow::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let has_nginx = nginx::is_installed();
    println!(
        "| On real sockets | 100 calls/s, 200 ms answers, down for 5 s | 800 calls at once, nginx at 50/s |\n|---|---|---|"
    );
    for (contender, name) in CONTENDERS.iter().enumerate() {
        let outage = runtime.block_on(outage(contender))?;
        let limited = if has_nginx {
            runtime.block_on(rate_limit(contender))?
        } else {
            "skipped: no `nginx` on PATH".to_owned()
        };
        println!("| {name} | {outage} | {limited} |");
    }
    Ok(())
}
