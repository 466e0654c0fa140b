//! A drill to run before you ship: `cargo run --release --example storm -- --help`.

mod chart;
mod drill;
mod flags;
mod server;
mod table;

use anyhow::{Context, ensure};
use clap::Parser;
use drill::{AFTERMATH, Drill, Results, Traffic};
use retry_runtime::{Backoff, Jitter};
use std::process::ExitCode;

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
        ensure!(table::print(flags.seed), "a scenario missed its target");
        return Ok(());
    }
    let ours = flags.drill()?;
    let free = Drill { has_budget: false, ..ours };
    let policy = || ours.policy.to_builder().deadline(ours.policy.deadline());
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

    let is_service = matches!(ours.traffic, Traffic::Service { .. });
    println!(
        "{:26}{:>8}{:>12}{:>18}",
        "",
        "load",
        "succeed",
        if is_service { "recovery" } else { "time" }
    );
    for (name, results) in &runs {
        let [load, successes, time] = summary(&ours, results);
        println!("{name:26}{load:>8}{successes:>12}{time:>18}");
    }
    let finished = runs.iter().map(|(_, results)| results.finished).max().unwrap_or_default();
    let until = if is_service { ours.server.fault_ends() + AFTERMATH } else { finished };
    let path = flags.svg.display();
    chart::draw(&flags.svg, &ours, &runs, until.as_secs_f64().max(1.0))
        .with_context(|| format!("can't write {path}"))?;
    let counted = if is_service { "calls made during the fault" } else { "all jobs" };
    println!("\nLoad (requests for each call) and successes are of {counted}. Chart: {path}");
    Ok(())
}

/// Load, successes, and the time to recover or to finish.
fn summary(drill: &Drill, results: &Results) -> [String; 3] {
    let time = match (drill.traffic, results.recovery) {
        (Traffic::Jobs { .. }, _) => format!("done in {:.1} s", results.finished.as_secs_f64()),
        (_, Some(recovery)) => format!("back in {} s", recovery.as_secs()),
        (_, None) => "never back".to_owned(),
    };
    // Rounded down, so that 100% means all.
    let successes = (results.successes() * 10.0).floor() / 10.0;
    [format!("{:.2}x", results.load()), format!("{successes:.1}%"), time]
}
