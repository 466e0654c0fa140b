//! `cargo run --release --manifest-path benches/Cargo.toml [PART ..]` prints Markdown tables.

mod backoff;
mod blocking;
mod compile;
mod contenders;
mod download;
mod features;
#[cfg(feature = "hedging")]
mod hedging;
mod http;
mod layers;
mod measure;
mod nginx;
mod overhead;
mod peers;
mod reality;
mod work;

use anyhow::{Context, bail};
use work::Work;

const PARTS: [&str; 11] = [
    "peers",
    "overhead",
    "blocking",
    "layers",
    "backoff",
    "features",
    "http",
    "reality",
    "download",
    "functions",
    "dependencies",
];

fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        // The program runs itself with these two, for what needs a process of its own.
        ["--loop", name, kind, calls] => one_loop(name, kind, calls.parse()?),
        ["--park", name, calls] => {
            backoff::park(name, calls.parse()?);
            Ok(())
        }
        [] => PARTS.into_iter().try_for_each(run),
        parts => parts.iter().copied().try_for_each(run),
    }
}

fn run(part: &str) -> anyhow::Result<()> {
    match part {
        "overhead" => overhead::run()?,
        "peers" => peers::run()?,
        "blocking" => blocking::run(),
        "layers" => layers::run()?,
        "backoff" => backoff::run()?,
        "features" => features::run(),
        "http" => http::run()?,
        "reality" => reality::run()?,
        "download" => download::run()?,
        #[cfg(feature = "hedging")]
        "hedging" => hedging::run()?,
        "functions" => compile::functions()?,
        "dependencies" => compile::dependencies()?,
        _ => bail!("unknown part {part:?}; the parts are {}", PARTS.join(", ")),
    }
    println!();
    Ok(())
}

fn one_loop(name: &str, kind: &str, calls: u32) -> anyhow::Result<()> {
    let runtime = measure::runtime();
    let _entered = runtime.enter();
    let mut loops = measure::Loops::default();
    contenders::small::visit(&mut loops);
    loops.0.extend(layers::loops(layers::SHAPES[usize::from(kind == "keyed")].1)?.0);
    let (_, run) = loops.0.iter().find(|(known, _)| *known == name).context("unknown contender")?;
    run(&runtime, if kind == "ready" { Work::Ready } else { Work::PendingOnce }, calls);
    Ok(())
}
