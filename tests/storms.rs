//! The budget's promise under traffic. The `storm` example runs all of it at full size.

use storm_model::scenarios::{self, Scenario};
use storm_model::{Drill, Naming, Strategy, Traffic, sweep};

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

fn assert_reached(rows: Vec<Scenario>, naming: Naming) {
    for Scenario { name, drill, target, is_reached } in rows {
        let drill = scaled_down(drill);
        let drill = if drill.naming == Naming::Nothing { drill } else { Drill { naming, ..drill } };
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
    assert_reached(scenarios::without_room(), Naming::Requests);
}

#[test]
fn without_a_budget_that_server_stays_down() {
    let plain = scaled_down(scenarios::without_room()[0].drill).run_with(Strategy::Plain);
    assert!(plain.load() > 3.0 && plain.recovery().is_none());
}

#[test]
fn a_server_with_room_gets_its_calls() {
    assert_reached(scenarios::with_room(), Naming::Requests);
    assert_reached(scenarios::with_room(), Naming::Errors);
}

#[test]
fn one_calls_fault_does_not_cost_another_its_retries() {
    assert_reached(scenarios::faults_of_calls(), Naming::Requests);
    assert_reached(scenarios::faults_of_calls(), Naming::Errors);
}

#[test]
fn a_rate_limit_is_ridden() {
    assert_reached(scenarios::rate_limited(), Naming::Requests);
    assert_reached(scenarios::rate_limited(), Naming::Errors);
}

/// `docs/load.md` says which programs still break the promise. They are about one in a hundred.
#[test]
fn random_programs_keep_the_promise() {
    let complain = |seed| Some((seed, sweep::complaint(sweep::program(seed))?));
    let complaints: Vec<_> = (0..300).filter_map(complain).collect();
    assert!(complaints.len() <= 6, "{complaints:#?}");
}
