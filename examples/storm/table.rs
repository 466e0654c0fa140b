//! Prints the standard scenarios and the random sweep.

use storm_model::scenarios::{self, Scenario};
use storm_model::{Drill, Strategy, sweep};

/// Tells whether every row reaches its target.
pub fn scenarios(seed: u64) -> bool {
    let tables = [
        ("A service near its capacity", scenarios::without_room()),
        ("Worst cases", scenarios::worst_cases()),
        ("A server with room", scenarios::with_room()),
        ("Faults of the call", scenarios::faults_of_calls()),
        ("A rate limit", scenarios::rate_limited()),
    ];
    let mut misses = 0;
    for (title, rows) in tables {
        println!(
            "| {title} | backon | `budget = none` | The default | Target |\n|---|---|---|---|---|"
        );
        for Scenario { name, drill, target, is_reached } in rows {
            let strategies = [Strategy::Backon, Strategy::Plain, Strategy::Budget];
            let runs = strategies.map(|strategy| Drill { seed, ..drill }.run_with(strategy));
            let verdict = if is_reached(&runs[2], &runs[1]) { "" } else { " MISSED" };
            misses += usize::from(!verdict.is_empty());
            let cells = runs.map(|results| results.summary().join(", ")).join(" | ");
            println!("| {name} | {cells} | {target}{verdict} |");
        }
        println!();
    }
    misses == 0
}

/// Tells whether no program is worse off.
pub fn sweep(first_seed: u64, programs: u64) -> bool {
    let mut worse = 0;
    for drill in (0..programs).map(|index| sweep::program(first_seed.wrapping_add(index))) {
        if let Some(complaint) = sweep::complaint(drill) {
            println!("seed {}: {complaint}\n  {drill:?}", drill.seed);
            worse += 1;
        }
    }
    println!("{worse} of {programs} programs are worse off than with plain backoff");
    worse == 0
}
