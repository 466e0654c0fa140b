//! Each rule of the ledger, by how many retries it lets through.

use super::*;

struct Bench {
    ledger: Ledger,
    now: Instant,
    places: Vec<Place>,
}

impl Bench {
    /// `calls` have failed and asked. Ten got a token, and the others are in line.
    fn with_line(calls: usize) -> Self {
        let now = Instant::now();
        let mut bench = Self { ledger: Ledger::new(now), now, places: Vec::new() };
        (0..calls).for_each(|_| bench.ledger.join());
        bench.places =
            (0..calls).filter_map(|_| bench.ledger.ask(1, Waker::noop()).err()).collect();
        assert_eq!(bench.places.len(), calls - 10);
        bench
    }

    /// How many waiters leave the line after `change`.
    fn released_by(&mut self, change: impl FnOnce(&mut Ledger)) -> usize {
        let before = self.ledger.line.len();
        change(&mut self.ledger);
        self.ledger.release(None);
        before - self.ledger.line.len()
    }

    fn pass(&mut self, millis: u64, begun: u32, answers: f64) -> usize {
        self.now += Duration::from_millis(millis);
        let now = self.now;
        self.released_by(|ledger| ledger.update(now, FirstAttempts { begun, answers }))
    }

    fn settle(&mut self, admission: Admission, headroom: Option<f64>) -> usize {
        self.released_by(|ledger| ledger.settle(admission, headroom))
    }

    /// Uses up the tokens, and tells how many there were.
    fn spend(&mut self) -> usize {
        let ask = |_: &usize| {
            self.ledger.ask(1, Waker::noop()).map_err(|place| self.ledger.withdraw(place)).is_ok()
        };
        (0..1000).take_while(ask).count()
    }
}

#[test]
fn answers_earn_tokens_up_to_half_of_the_retrying_calls() {
    let mut bench = Bench::with_line(60);
    assert_eq!((bench.pass(1, 9, 9.0), bench.spend()), (0, 4));
    bench.settle(Admission::AtOnce, None);
    assert_eq!(bench.spend(), 0);
    for _ in 0..8 {
        bench.settle(Admission::AtOnce, Some(0.5));
    }
    assert_eq!(bench.spend(), 6);
    assert_eq!((bench.pass(1, 200, 200.0), bench.spend()), (10, 30));
}

#[test]
fn a_few_calls_need_no_token() {
    let mut bench = Bench::with_line(14);
    assert_eq!(bench.released_by(|ledger| (0..9).for_each(|_| ledger.leave())), 0);
    assert_eq!(bench.released_by(Ledger::leave), 4);
    assert_eq!(bench.spend(), 1000);
    bench.ledger.join();
    assert_eq!(bench.spend(), 0);
}

#[test]
fn a_quick_answer_keeps_one_waiter_under_way() {
    let mut bench = Bench::with_line(60);
    assert_eq!(bench.settle(Admission::AtOnce, Some(1.0)), 1);
    assert_eq!(bench.settle(Admission::AtOnce, Some(1.0)), 0);
    assert_eq!(bench.settle(Admission::Line, Some(1.0)), 1);
    assert_eq!(bench.settle(Admission::Line, Some(0.9)), 0);
    assert_eq!(bench.settle(Admission::AtOnce, Some(1.0)), 1);
    bench.ledger.withdraw(bench.places[2]);
    assert_eq!(bench.settle(Admission::AtOnce, Some(1.0)), 1);
    assert_eq!(bench.settle(Admission::Line, None), 0);
}

#[test]
fn once_new_calls_stop_the_line_probes_and_then_speeds_up() {
    let mut bench = Bench::with_line(60);
    assert_eq!([1000, 1, 2000, 500, 500].map(|millis| bench.pass(millis, 0, 0.0)), [0, 0, 2, 0, 1]);
    assert_eq!(
        [1.0, 0.7, 0.0].map(|headroom| bench.settle(Admission::Line, Some(headroom))),
        [3, 2, 1]
    );
    // New calls that fail take the place of the stranded ones.
    (0..60).for_each(|_| bench.ledger.join());
    assert_eq!(bench.pass(5000, 500, 0.0), 0);
}

#[test]
fn a_slow_clients_usual_gaps_are_no_lull() {
    let mut bench = Bench::with_line(60);
    for _ in 0..3 {
        bench.pass(20_000, 10, 0.0);
    }
    // The average has come 96% of the way to 2 s.
    assert_eq!([38_000, 400, 1000].map(|millis| bench.pass(millis, 0, 0.0)), [0, 0, 1]);
}

#[test]
fn silence_means_nothing_while_first_attempts_do_not_report() {
    let mut bench = Bench::with_line(60);
    bench.places.iter().for_each(|&place| bench.ledger.withdraw(place));
    assert!(bench.ledger.is_short());
    bench.pass(1, 20, 20.0);
    assert!(!bench.ledger.is_short());
    bench.pass(60_000, 0, 0.0);
    assert_eq!((bench.ledger.stranded, bench.spend()), (0, 10));
}

#[test]
fn passes_are_not_saved_up_for_a_later_line() {
    for (lull, saved) in [(0, 1), (2000, 10)] {
        let mut bench = Bench::with_line(60);
        bench.pass(lull, 0, 0.0);
        assert_eq!(bench.pass(1, 9000, 9000.0), 50);
        let waiting = (0..100).filter(|_| bench.ledger.ask(1, Waker::noop()).is_err()).count();
        assert_eq!((waiting, bench.pass(0, 1, 0.0)), (70, saved));
    }
}

#[test]
fn waiting_is_hopeless_only_while_new_calls_get_no_answer() {
    let long = PATIENCE * 2;
    let mut bench = Bench::with_line(60);
    bench.pass(10_000, 1000, 0.0);
    assert!(!bench.ledger.is_hopeless(long));
    bench.pass(1, 1, 0.0);
    assert!(bench.ledger.is_hopeless(long) && !bench.ledger.is_hopeless(PATIENCE));
    bench.pass(1, 1, 1.0);
    assert!(!bench.ledger.is_hopeless(long));
    bench.pass(20_000, 0, 0.0);
    assert!(!bench.ledger.is_hopeless(long));
}

#[test]
fn the_fewest_failures_go_first_and_a_new_front_is_woken() {
    let mut bench = Bench::with_line(12);
    let (ledger, waker) = (&mut bench.ledger, Waker::noop());
    let (tired, fresh) = (ledger.ask(3, waker).err().unwrap(), ledger.ask(1, waker).err().unwrap());
    assert_eq!(ledger.release(ledger.front()).len(), 0);
    for place in [bench.places[0], bench.places[1], fresh] {
        assert_eq!(
            (ledger.check(place, waker), ledger.check(tired, waker)),
            (Some(true), Some(false))
        );
        ledger.withdraw(place);
        assert_eq!((ledger.release(Some(place)).len(), ledger.check(place, waker)), (1, None));
    }
}

#[test]
fn headroom_falls_as_an_answer_nears_its_limit() {
    let percent = |took| {
        (100.0 * headroom(Duration::from_secs(took), Duration::from_secs(10))).round().to_string()
    };
    assert_eq!([0, 2, 6, 10, 99].map(percent), ["100", "100", "50", "0", "0"]);
}

#[test]
fn a_line_of_over_two_minutes_of_traffic_is_a_batch() {
    for (calls, is_batch) in [(59, false), (61, true)] {
        let mut bench = Bench::with_line(calls);
        bench.pass(200_000, 100, 0.0);
        assert_eq!(bench.ledger.stranded > 0, is_batch);
    }
}
