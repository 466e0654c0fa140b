//! A drill to run before you ship: `cargo run --release --example storm -- --help`.

mod chart;
mod flags;
mod table;

use anyhow::{Context, ensure};
use clap::Parser;
use retry_runtime::{Backoff, Jitter};
use std::process::ExitCode;
use storm_model::{Drill, Strategy, Traffic};

fn main() -> ExitCode {
    run(&flags::Flags::parse()).map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(flags: &flags::Flags) -> anyhow::Result<()> {
    if flags.table {
        ensure!(table::scenarios(flags.seed), "a scenario missed its target");
        return Ok(());
    }
    if let Some(programs) = flags.sweep {
        ensure!(table::sweep(flags.seed, programs), "the budget broke its promise");
        return Ok(());
    }
    let ours = flags.drill()?;
    let free = Drill { strategy: Strategy::Plain, ..ours };
    let policy = || ours.policy.to_builder();
    let fixed = policy().backoff(Backoff::Fixed).jitter(Jitter::None);
    let drills = [
        ("no retries", Drill { policy: policy().max(0).build()?, ..free }),
        // A deadline may leave room for a jittered first wait but not for a whole one.
        (
            "fixed interval",
            Drill { policy: fixed.clone().build().or_else(|_| fixed.max(0).build())?, ..free },
        ),
        ("backoff without a budget", free),
        ("#[retry]", ours),
    ];
    let runs = drills.map(|(name, drill)| (name, drill.run()));

    println!("{:26}{:>8}{:>12}{:>18}", "", "load", "succeed", "time");
    for (name, results) in &runs {
        let [load, successes, time] = results.summary();
        println!("{name:26}{load:>8}{successes:>12}{time:>18}");
    }
    let until = match ours.traffic {
        Traffic::Service { ends, .. } => ends.as_secs_f64(),
        Traffic::Jobs { .. } => {
            runs.iter().map(|(_, results)| results.finished()).fold(0.0, f64::max)
        }
    };
    let path = flags.svg.display();
    chart::draw(&flags.svg, &ours, &runs, until.max(1.0))
        .with_context(|| format!("can't write {path}"))?;
    let counted = if runs[0].1.has_outage() { "calls made during the fault" } else { "all calls" };
    println!("\nLoad (requests for each call) and successes are of {counted}. Chart: {path}");
    Ok(())
}
