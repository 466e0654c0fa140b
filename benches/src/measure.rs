//! Interleaved timings and instruction counts of named loops.

use crate::contenders::Visitor;
use crate::work::Work;
use anyhow::Context;
use std::hint::black_box;
use std::process::Command;
use std::time::Instant;
use tokio::runtime::{Builder, Runtime};

pub fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().expect("starting a runtime")
}

/// Makes this many calls, one after the other, in a spawned task.
type Loop = Box<dyn Fn(&Runtime, Work, u32)>;

#[derive(Default)]
pub struct Loops(pub Vec<(&'static str, Loop)>);

impl Visitor for Loops {
    fn visit<F>(&mut self, name: &'static str, call: impl Fn(Work) -> F + Copy + Send + 'static)
    where
        F: Future<Output = std::io::Result<u64>> + Send + 'static,
    {
        let run = move |runtime: &Runtime, kind, calls| {
            let task = runtime.spawn(async move {
                // With an earlier timer pending, as in any busy program, a new one wakes no driver.
                let mut earlier =
                    std::pin::pin!(tokio::time::sleep(std::time::Duration::from_secs(2)));
                std::future::poll_fn(|cx| {
                    std::task::Poll::Ready(earlier.as_mut().poll(cx).is_ready())
                })
                .await;
                tokio::task::yield_now().await;
                for _ in 0..calls {
                    assert_eq!(black_box(call(kind).await).is_err(), kind == Work::Fails);
                }
            });
            runtime.block_on(task).expect("a call gave the wrong result");
        };
        self.0.push((name, Box::new(run)));
    }
}

impl Loops {
    /// Nanoseconds for a call of each loop: the median of rounds in which they take turns.
    pub fn time(&self, runtime: &Runtime, kind: Work, calls: u32) -> Vec<f64> {
        let mut samples = vec![Vec::new(); self.0.len()];
        for _ in 0..41 {
            for ((_, run), samples) in self.0.iter().zip(&mut samples) {
                let started = Instant::now();
                run(runtime, kind, calls);
                samples.push(started.elapsed().as_secs_f64() * 1e9 / f64::from(calls));
            }
        }
        samples.into_iter().map(median).collect()
    }

    /// Heap allocations for a call of each loop, once it is warm.
    pub fn allocations(&self, runtime: &Runtime) -> Vec<f64> {
        let of = |(_, run): &(_, Loop)| {
            let count = |calls| {
                allocation_counter::measure(|| run(runtime, Work::PendingOnce, calls)).count_total
            };
            count(1);
            (count(2000) as f64 - count(1000) as f64) / 1000.0
        };
        self.0.iter().map(of).collect()
    }
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Instructions for a call, from two runs of different lengths under valgrind.
pub fn instructions(name: &str, kind: &str) -> anyhow::Result<f64> {
    let count = |calls: u32| -> anyhow::Result<f64> {
        let output = Command::new("valgrind")
            .args(["--tool=callgrind", "--callgrind-out-file=/dev/null"])
            .arg(std::env::current_exe()?)
            .args(["--loop", name, kind, &calls.to_string()])
            .output()
            .context("instruction counts need valgrind")?;
        let log = String::from_utf8(output.stderr)?;
        let total =
            log.lines().find_map(|line| line.split_once("Collected :")).context(log.clone())?;
        Ok(total.1.trim().parse()?)
    };
    Ok((count(11_000)? - count(1_000)?) / 10_000.0)
}
