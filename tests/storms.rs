//! The budget's promise under traffic. The `storm` example runs all of it at full size.

use storm_model::scenarios::{self, Scenario};
use storm_model::{Drill, Strategy, Traffic, sweep};

/// A quarter of the clients and of the capacity, which keeps each client's share as it is.
/// At 95% load a smaller server's queue is ruled by chance, so that row keeps its size.
fn scaled_down(mut drill: Drill) -> Drill {
    if let Traffic::Service { rate, clients, .. } = &mut drill.traffic
        && let Some(capacity) = &mut drill.server.capacity
        && *rate < 900.0
    {
        (*rate, *clients, *capacity) = (*rate / 4.0, *clients / 4, *capacity / 4.0);
        drill.server.queue /= 4;
    }
    drill
}

fn assert_reached(rows: Vec<Scenario>, is_observed: bool) {
    for Scenario { name, drill, target, is_reached } in rows {
        let drill = Drill { is_observed, ..scaled_down(drill) };
        let ours = drill.run();
        // No target for a server without room compares with plain backoff, whose storms are slow.
        let plain = drill.server.capacity.is_none().then(|| drill.run_with(Strategy::Plain));
        assert!(
            is_reached(&ours, plain.as_ref().unwrap_or(&ours)),
            "{name}: {:?} is not {target}",
            ours.summary()
        );
    }
}

#[test]
fn a_server_without_room_is_spared() {
    assert_reached(scenarios::without_room(), true);
}

#[test]
fn without_a_budget_that_server_stays_down() {
    let plain = scaled_down(scenarios::without_room()[0].drill).run_with(Strategy::Plain);
    assert!(plain.load() > 3.0 && plain.recovery().is_none());
}

#[test]
fn a_server_with_room_loses_nothing() {
    assert_reached(scenarios::with_room(), true);
    assert_reached(scenarios::with_room(), false);
}

#[test]
fn a_rate_limit_is_ridden() {
    assert_reached(scenarios::rate_limited(), true);
    assert_reached(scenarios::rate_limited(), false);
}

#[test]
fn no_random_program_is_worse_off_than_with_plain_backoff() {
    for seed in 0..300 {
        assert_eq!(sweep::complaint(sweep::program(seed)), None, "seed {seed}");
    }
}
