//! What each library adds to a call that succeeds.

use crate::contenders::{self, PEERS, Visitor};
use crate::measure::{Loops, instructions, runtime};
use crate::work::Work;

#[derive(Default)]
struct Sizes(Vec<f64>);

impl Visitor for Sizes {
    fn visit<F: Future>(&mut self, _: &'static str, _: impl Fn(Work) -> F) {
        self.0.push(size_of::<F>() as f64);
    }
}

pub fn run() -> anyhow::Result<()> {
    let runtime = runtime();
    let _entered = runtime.enter();
    let (mut small, mut large) = (Loops::default(), Loops::default());
    let (mut small_sizes, mut large_sizes) = (Sizes::default(), Sizes::default());
    contenders::small::visit(&mut small);
    contenders::large::visit(&mut large);
    contenders::small::visit(&mut small_sizes);
    contenders::large::visit(&mut large_sizes);
    let names: Vec<_> = small.0.iter().map(|(name, _)| *name).collect();

    let count =
        |kind| names.iter().map(|name| instructions(name, kind)).collect::<Result<Vec<_>, _>>();
    let rows = [
        ("Succeeds at once, ns", small.time(&runtime, Work::Ready, 50_000)),
        ("Succeeds at once, instructions", count("ready")?),
        ("Pending once, ns", small.time(&runtime, Work::PendingOnce, 50_000)),
        ("Pending once, instructions", count("pending")?),
        ("Pending once with a 4 KiB body, ns", large.time(&runtime, Work::PendingOnce, 20_000)),
        ("Heap allocations", small.allocations(&runtime)),
        ("Bytes in the future", small_sizes.0),
        ("Bytes in the future with a 4 KiB body", large_sizes.0),
    ];
    println!("| Added to the bare call | {} | Share of the best peer |", names[1..].join(" | "));
    println!("{}|", "|---".repeat(names.len() + 1));
    for (label, values) in rows {
        let added: Vec<_> = values.iter().map(|value| value - values[0]).collect();
        let of = |wanted| {
            names.iter().position(|&name| name == wanted).map_or(f64::NAN, |index| added[index])
        };
        let best = PEERS.map(of).into_iter().fold(f64::INFINITY, f64::min);
        let share =
            if best > 0.0 { format!("{:.2}", of("#[retry]") / best) } else { String::new() };
        let cells: Vec<_> = added[1..].iter().map(|value| format!("{value:.0}")).collect();
        println!("| {label} | {} | {share} |", cells.join(" | "));
    }
    Ok(())
}
