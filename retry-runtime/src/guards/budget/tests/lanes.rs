use super::super::{Budget, Seat};
use super::{Lane, Setback, at, first, ms, setback};
use crate::guards::budget::{Patience, Turn};
use crate::values::failure::Origin;
use crate::values::lock;
use std::task::Waker;

fn server(number: u32) -> Option<Origin> {
    (2 * number + 1).try_into().ok().map(Origin)
}

fn failure_at(origin: Option<Origin>) -> Setback {
    Setback { lane: Lane { clock: 0, origin, is_throttled: false }, ..setback(first(0, 10)) }
}

fn join(budget: &Budget, failure: Setback) -> Seat {
    budget.failed(None, failure, true).unwrap()
}

/// Whether it wants to hear of an answer from server 0, from server 1, and from an unnamed one.
fn listens(budget: &Budget) -> [bool; 3] {
    [server(0), server(1), None].map(|origin| budget.is_listening(origin))
}

#[test]
fn it_listens_only_for_answers_that_may_concern_a_gate() {
    let budget = Budget::new();
    let seat = join(&budget, failure_at(server(0)));
    assert_eq!(listens(&budget), [true, false, false]);
    budget.answered(None, 0, server(0), first(0, 20));
    assert_eq!(listens(&budget), [false; 3]);
    let seat = budget.failed(Some(seat), failure_at(server(1)), true);
    assert_eq!(listens(&budget), [false, true, false]);
    let unobserved = join(&budget, Setback { is_unobserved: true, ..failure_at(server(1)) });
    assert_eq!(listens(&budget), [false, true, true]);
    drop((seat, unobserved));
    assert_eq!(listens(&budget), [false; 3]);
    let _unnamed = join(&budget, failure_at(None));
    assert_eq!(listens(&budget), [true; 3]);
    budget.answered(None, 0, server(1), first(0, 20));
    assert_eq!(listens(&budget), [false; 3]);
    assert_eq!(format!("{budget:?}"), "Budget { .. }");
}

#[test]
fn a_call_that_does_not_go_on_makes_no_gate() {
    let budget = Budget::new();
    assert!(budget.failed(None, failure_at(None), false).is_none());
    assert!(budget.shared.get().is_none());
}

#[test]
fn a_gate_among_others_holds_fewer_calls() {
    for (other_gates, turn) in [(0, Turn::Go), (1, Turn::AskAt(at(11)))] {
        let budget = Budget::new();
        let _other = (other_gates > 0).then(|| join(&budget, failure_at(server(1))));
        let withheld = || Setback { was_withheld: true, ..failure_at(server(0)) };
        let mut seats = [(); 4].map(|()| join(&budget, withheld()));
        let (began, far) = (at(0), at(1_000_000));
        let patience = || Patience { began, due: began, held: ms(0), last_retry: far, end: far };
        assert_eq!(seats[0].ask(at(10), 1, Waker::noop(), patience), turn);
    }
}

#[test]
fn the_table_of_gates_shrinks_with_room_to_spare() {
    let budget = Budget::new();
    let mut seats: Vec<_> =
        (0..100).map(|number| join(&budget, failure_at(server(number)))).collect();
    let room = || lock(&budget.shared().gates).capacity();
    seats.truncate(5);
    assert!((8..=20).contains(&room()), "{}", room());
    seats.clear();
    assert_eq!(room(), 0);
}

#[test]
fn an_answer_that_is_only_counted_takes_no_lock() {
    let budget = Budget::new();
    let _seat = join(&budget, Setback { is_unobserved: true, ..failure_at(server(0)) });
    let (_held, clone) = (lock(&budget.shared().gates), budget.clone());
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        clone.answered(None, 0, None, first(0, 20));
        sender.send(())
    });
    assert_eq!(receiver.recv_timeout(ms(30_000)), Ok(()));
}
