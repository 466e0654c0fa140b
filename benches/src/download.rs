//! `Download` against plain reqwest, on files that nginx serves.

use crate::nginx::{self, Nginx};
use anyhow::{Context, ensure};
use reqwest::Client;
use retry_runtime::{Download, Policy};
use std::time::Instant;

const SIZES: [(&str, u64, usize); 3] =
    [("10 kB", 10_000, 2001), ("10 MB", 10_000_000, 201), ("1 GiB", 1 << 30, 15)];

async fn fetch(http: &Client, url: &str, is_plain: bool) -> anyhow::Result<u64> {
    let mut bytes = 0;
    if is_plain {
        let mut response = http.get(url).send().await?.error_for_status()?;
        while let Some(chunk) = response.chunk().await? {
            bytes += chunk.len() as u64;
        }
    } else {
        let mut download = Download::new(http.get(url), Policy::DEFAULT);
        while let Some(chunk) = download.chunk().await? {
            bytes += chunk.len() as u64;
        }
    }
    Ok(bytes)
}

pub fn run() -> anyhow::Result<()> {
    ensure!(nginx::is_installed(), "this part needs `nginx` on PATH");
    crate::measure::runtime().block_on(async {
        let nginx = Nginx::start("root .; sendfile on;").await?;
        let (http, url) =
            (Client::builder().no_proxy().build()?, format!("http://{}/file", nginx.address));
        println!(
            "| File | reqwest | `Download` | Ratio | The process's memory |\n|---|---|---|---|---|"
        );
        for (name, size, rounds) in SIZES {
            std::fs::File::create(nginx.folder.path().join("file"))?.set_len(size)?;
            let mut times = [Vec::new(), Vec::new()];
            for turn in 0..2 * rounds {
                let started = Instant::now();
                ensure!(fetch(&http, &url, turn % 2 == 0).await? == size, "bytes are missing");
                times[turn % 2].push(started.elapsed());
            }
            let [plain, ours] = times.map(|mut times| *times.select_nth_unstable(rounds / 2).1);
            let memory =
                memory_stats::memory_stats().context("can't read memory")?.physical_mem >> 20;
            println!(
                "| {name} | {plain:.1?} | {ours:.1?} | {:.2} | {memory} MiB |",
                ours.div_duration_f64(plain)
            );
        }
        Ok(())
    })
}
