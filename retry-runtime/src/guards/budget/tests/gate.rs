use super::super::gate::{Gate, Standing};
use super::super::patience::{Patience, Turn};
use super::{Sample, Setback, at, first, ms, retry, setback};
use std::task::Waker;

/// A gate that was made at 10, and its members.
struct Line {
    gate: Gate,
    calls: Vec<Standing>,
    /// When plain backoff would make a member's last retry, and when its call ends.
    last_retry: u64,
    end: u64,
    held: u64,
}

impl Line {
    fn new(members: usize) -> Self {
        Self::after(members, &setback(first(0, 10)))
    }

    fn throttled() -> Self {
        let mut refusal = setback(first(0, 10));
        refusal.lane.is_throttled = true;
        Self::after(100, &refusal)
    }

    fn after(members: usize, failure: &Setback) -> Self {
        let mut gate = Gate::new(failure);
        gate.members = members;
        let calls = vec![Standing::Resting; members];
        Self { gate, calls, last_retry: 1_000_000, end: 10_000_000, held: 0 }
    }

    fn ask_after(&mut self, call: usize, now: u64, failures: u32) -> Turn {
        let (held, last_retry, end) = (ms(self.held), at(self.last_retry), at(self.end));
        let patience = || Patience { began: at(0), due: at(0), held, last_retry, end };
        self.gate.ask(&mut self.calls[call], at(now), failures, Waker::noop(), patience)
    }

    fn ask(&mut self, call: usize, now: u64) -> Turn {
        self.ask_after(call, now, 1)
    }

    /// Has these members ask, and gives how many go.
    fn go(&mut self, calls: std::ops::Range<usize>, now: u64) -> usize {
        calls.filter(|&call| self.ask(call, now) == Turn::Go).count()
    }

    /// Tells of the failure of a call that is none of the members.
    fn fail(&mut self, failure: &Setback) {
        let Sample { sent, is_retry, .. } = failure.sample;
        let mut standing = if is_retry { Standing::InFlight(sent, 0) } else { Standing::Resting };
        self.gate.failed(&mut standing, failure);
    }

    fn answer(&mut self, sent: u64, ended: u64) {
        self.gate.answered(&mut Standing::Resting, first(sent, ended));
    }

    fn knock_down(&mut self) {
        (0..8).for_each(|_| self.fail(&setback(retry(10, 10))));
    }
}

fn timeout(sent: u64, ended: u64) -> Setback {
    Setback { is_timeout: true, ..setback(retry(sent, ended)) }
}

#[test]
fn a_few_calls_are_never_held() {
    for (members, is_alone, has_timed_out, is_held) in [
        (4, true, false, false),
        (5, true, false, true),
        (3, false, false, true),
        (3, true, true, true),
        (2, false, true, false),
    ] {
        let mut line = Line::new(members);
        line.gate.is_alone = is_alone;
        line.knock_down();
        line.fail(&Setback { is_timeout: has_timed_out, ..setback(retry(10, 10)) });
        assert_eq!(line.go(0..members, 10) == 0, is_held, "{members} {is_alone} {has_timed_out}");
    }
}

#[test]
fn an_answer_widens_the_window_and_wakes_those_it_lets_out() {
    let mut line = Line::new(100);
    assert!(!line.gate.is_listening());
    assert_eq!(line.go(0..20, 1000), 4);
    assert!(line.gate.is_listening());
    line.gate.take_wakers();
    line.gate.answered(&mut line.calls[0], first(1000, 1000));
    // Four that go, and the new front, once for each change.
    assert_eq!(line.gate.take_wakers().len(), 4 + 2);
    assert_eq!(line.go(4..20, 1000), 4);

    let mut line = Line::new(100);
    assert_eq!(line.go(0..1, 1000), 1);
    line.gate.answered(&mut line.calls[0], first(1000, 1000));
    assert_eq!(line.go(1..20, 1000), 7);
}

#[test]
fn only_a_timeout_since_the_last_sign_of_life_narrows_the_window() {
    for (failure, room) in
        [(timeout(499, 600), 4), (timeout(500, 600), 3), (setback(retry(500, 600)), 4)]
    {
        let mut line = Line::new(100);
        line.answer(500, 500);
        line.fail(&failure);
        assert!(line.gate.is_listening());
        assert_eq!(line.go(0..20, 600), room);
    }
}

#[test]
fn what_an_inner_budget_withheld_counts_as_a_timeout_does() {
    let mut line = Line::new(100);
    (0..4).for_each(|_| line.fail(&Setback { was_withheld: true, ..setback(first(10, 10)) }));
    assert_eq!(line.go(0..20, 10), 0);
}

#[test]
fn where_answers_are_slow_a_retry_that_outlasts_the_failures_opens_the_line() {
    for (limit, goes) in [(11, 16), (10, 0)] {
        let mut line = Line::new(100);
        line.fail(&setback(Sample { limit: ms(limit), ..first(0, 15) }));
        assert_eq!(line.go(0..20, 1000), 4);
        assert_eq!(line.ask(4, 1000) == Turn::AskAt(at(1030)), goes > 0);
        assert_eq!(line.go(4..20, 1029), 0);
        assert_eq!(line.go(4..20, 1030), goes);
    }
    let mut line = Line::new(100);
    line.fail(&setback(first(0, 15)));
    assert_eq!((line.go(0..1, 1000), line.go(1..20, 1010), line.go(4..20, 1030)), (1, 3, 16));
    // The later ones have shown nothing yet, so their timeouts still count.
    (0..4).for_each(|_| line.fail(&timeout(1005, 1030)));
    assert_eq!(line.go(20..40, 1030), 0);
}

/// One waiter, behind 11 retries that outran the window until a queue showed.
fn behind_a_queue() -> Line {
    let mut line = Line::new(100);
    line.answer(0, 100);
    assert_eq!(line.go(0..10, 100), 10);
    line.answer(0, 460);
    assert_eq!(line.go(10..11, 460), 1);
    line.answer(0, 1000);
    assert_eq!(line.go(11..12, 1000), 0);
    line.answer(1, 1001);
    line
}

#[test]
fn a_line_that_has_met_a_queue_waits_until_that_is_gone() {
    let mut line = behind_a_queue();
    line.answer(800, 1080);
    assert_eq!(line.go(11..12, 1080), 0);
    line.answer(1000, 1100);
    assert_eq!(line.go(11..12, 1100), 1);
}

#[test]
fn a_waiter_behind_a_queue_outstays_its_slack_and_is_not_sent_into_it() {
    let mut line = behind_a_queue();
    line.last_retry = 1000;
    assert!(matches!(line.ask(11, 5000), Turn::AskAt(_)));
    line.answer(5000, 5280);
    assert!(matches!(line.ask(11, 5280), Turn::AskAt(_)));
    line.end = 5300;
    assert_eq!(line.ask(11, 5280), Turn::GiveUp);
    line.end = 10_000_000;
    assert_eq!(line.ask(11, 6000), Turn::Go);

    let mut without_queue = Line::new(100);
    assert_eq!(without_queue.go(0..5, 1000), 4);
    without_queue.end = 1001;
    assert_eq!(without_queue.ask(4, 1000), Turn::Go);
}

#[test]
fn a_window_below_one_is_open_for_a_part_of_the_time() {
    let mut line = Line::new(100);
    (0..3).for_each(|_| line.fail(&timeout(0, 1000)));
    line.answer(0, 1000);
    let gap = ms(1000).div_f64(0.9);
    assert_eq!(line.ask(0, 1000), Turn::AskAt(at(10) + gap));
    assert_eq!((line.go(0..5, 1122), line.go(1..5, 3000)), (1, 0));
}

/// A server that is down, a probe that failed at 5,010, and 19 waiters.
fn after_a_probe() -> Line {
    let mut line = Line::new(100);
    line.gate.unnamed_answers = Some(0);
    line.fail(&setback(first(0, 110)));
    line.knock_down();
    assert_eq!(line.go(0..20, 5000), 1);
    line.gate.failed(&mut line.calls[0], &setback(retry(5000, 5010)));
    line
}

#[test]
fn probes_come_sooner_while_answers_may_be_this_servers() {
    let mut line = after_a_probe();
    for (answers, probe) in [(0, 5510), (2, 5400), (2, 5400)] {
        line.gate.hear_unnamed(answers);
        assert_eq!(line.ask(1, 5010), Turn::AskAt(at(probe)));
    }
}

#[test]
fn a_call_that_has_outlived_plain_backoff_is_no_probe() {
    for (held, turn) in [(1, Turn::GiveUp), (0, Turn::Go)] {
        let mut line = after_a_probe();
        (line.last_retry, line.held) = (4000, held);
        assert_eq!(line.ask(1, 5510), turn);
    }
}

#[test]
fn after_an_outage_the_line_leaves_over_a_fifth_of_its_length() {
    let mut line = after_a_probe();
    line.answer(5010, 5010);
    assert_eq!(line.go(1..20, 5010), 1);
    assert_eq!(line.ask(2, 5010), Turn::AskAt(at(5015)));
    assert_eq!(line.go(2..20, 5015), 1);
    assert_eq!(line.ask(3, 5015), Turn::AskAt(at(5025)));
    assert_eq!(line.go(3..20, 6010), 2);
}

#[test]
fn the_front_never_asks_again_at_once() {
    let mut line = Line::throttled();
    line.fail(&Setback { asked: Some(ms(1)), ..setback(first(10, 10)) });
    assert_eq!((line.ask(0, 10), line.ask(1, 10)), (Turn::Go, Turn::AskAt(at(11))));
}

#[test]
fn a_throttled_call_keeps_its_place_unless_the_limit_is_contended() {
    for (refusals, next) in [(0, 2), (2, 1)] {
        let mut line = Line::throttled();
        (0..refusals).for_each(|_| line.fail(&setback(retry(10, 10))));
        assert_eq!(line.go(0..2, 10), 1);
        line.ask_after(2, 10, 2);
        assert_eq!(line.ask(next, 1500), Turn::Go, "{refusals}");
    }
}

#[test]
fn a_throttled_line_obeys_the_server_and_waits_on_unless_that_is_futile() {
    for (refusals, is_held) in [(2, true), (8, false)] {
        let mut line = Line::throttled();
        line.gate.unnamed_answers = Some(0);
        let refusal = Setback { asked: Some(ms(5000)), ..setback(retry(10, 10)) };
        (0..refusals).for_each(|_| line.fail(&refusal));
        line.gate.hear_unnamed(1);
        assert_eq!(line.ask(0, 10), Turn::AskAt(at(5010)));
        line.last_retry = 10_000;
        assert_eq!(line.ask(0, 3000) != Turn::Go, is_held);
    }
    let mut line = Line::throttled();
    line.knock_down();
    line.gate.unnamed_answers = Some(0);
    line.gate.hear_unnamed(0);
    assert_eq!(line.go(0..1, 10), 0);
}

#[test]
fn answers_that_name_no_server_hold_the_pace_up() {
    let mut line = Line::throttled();
    line.gate.unnamed_answers = Some(0);
    line.gate.hear_unnamed(32);
    line.fail(&setback(Sample { limit: ms(0), ..retry(10, 10) }));
    assert_eq!((line.ask(0, 10), line.ask(1, 10)), (Turn::Go, Turn::AskAt(at(635))));
}
