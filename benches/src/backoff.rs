//! The memory and time of many calls that have failed and wait.

use crate::contenders::{self, PEERS, Visitor};
use crate::measure::runtime;
use crate::work::Work;
use anyhow::ensure;
use std::process::Command;
use std::time::Instant;

pub fn run() -> anyhow::Result<()> {
    println!("| Calls in backoff | 100,000 | 1,000,000 |\n|---|---|---|");
    for name in ["#[retry]"].into_iter().chain(PEERS) {
        let measure = |calls| {
            // A process each, since an allocator keeps what it once had.
            let output =
                Command::new(std::env::current_exe()?).args(["--park", name, calls]).output()?;
            ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            Ok(String::from_utf8(output.stdout)?)
        };
        // The first touch of memory is slow in a virtual machine, whoever makes it.
        measure("1000000")?;
        println!("| {name} | {} | {} |", measure("100000")?, measure("1000000")?);
    }
    Ok(())
}

pub fn park(name: &str, calls: u32) {
    let runtime = runtime();
    let _entered = runtime.enter();
    contenders::small::visit(&mut Park { name, calls, runtime: &runtime });
}

struct Park<'a> {
    name: &'a str,
    calls: u32,
    runtime: &'a tokio::runtime::Runtime,
}

impl Visitor for Park<'_> {
    fn visit<F>(&mut self, name: &'static str, call: impl Fn(Work) -> F)
    where
        F: Future<Output = std::io::Result<u64>> + Send + 'static,
    {
        if name != self.name {
            return;
        }
        let resident = || memory_stats::memory_stats().expect("reading memory use").physical_mem;
        let (before, started) = (resident(), Instant::now());
        self.runtime.block_on(async {
            for _ in 0..self.calls {
                tokio::spawn(call(Work::Fails));
            }
            tokio::spawn(async {}).await.expect("the last task runs after the others");
        });
        let took = started.elapsed().as_millis();
        assert!(self.runtime.metrics().num_alive_tasks() >= self.calls as usize);
        print!("{} MiB, {took} ms", (resident() - before) >> 20);
        std::process::exit(0);
    }
}
