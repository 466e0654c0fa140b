//! What holds for any crowd of calls, on a time that the test moves. `tests/storms.rs` has the load.

use super::*;
use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::{RngExt, SeedableRng};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::task::Wake;

const RETRIES: u32 = 4;
const BACKOFF: Duration = Duration::from_millis(700);
const DEADLINE: Duration = Duration::from_secs(40);

/// How a server treats the calls. Each share is of requests.
#[derive(Clone, Copy, Debug)]
struct Server {
    down_for: Duration,
    failing: f64,
    timing_out: f64,
    throttling: f64,
    answer: Duration,
    /// The share of steps at which a call is dropped.
    dropping: f64,
}

struct Call {
    began: Instant,
    server: Option<Origin>,
    retries: u32,
    membership: Option<Membership>,
    sent: Option<Instant>,
    /// When its timer is set for, until it is over.
    due: Option<Instant>,
    is_in_line: bool,
    waker: Waker,
}

struct Wakes(Arc<Mutex<Vec<usize>>>, usize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        lock(&self.0).push(self.1);
    }
}

impl Call {
    fn schedule(&self) -> Schedule {
        Schedule {
            call_began: self.began,
            last_retry: self.began + RETRIES * BACKOFF,
            retries: RETRIES,
            overdue: self.began + 2 * RETRIES * BACKOFF,
            latest: self.began + DEADLINE / 2,
            deadline: self.began + DEADLINE,
        }
    }

    /// Does what is due, and gives the time of its next step.
    fn step(
        &mut self,
        budget: &Budget,
        server: Server,
        is_down: bool,
        now: Instant,
        rng: &mut Rng,
    ) -> Option<Instant> {
        let Some(sent) = self.sent.take() else {
            let schedule = self.schedule();
            let ask = |membership: &mut Membership| membership.ask(now, &self.waker, || schedule);
            let turn = self.membership.as_mut().map_or(Turn::Go, ask);
            self.is_in_line = matches!(turn, Turn::AskAt(_));
            return match turn {
                Turn::AskAt(time) => {
                    assert!(time > now, "a wait that would spin");
                    Some(time)
                }
                Turn::GiveUp => None,
                Turn::Go => {
                    self.sent = Some(now);
                    Some(now + server.answer.mul_f64(rng.random_range(1.0..3.0)))
                }
            };
        };
        let sample = Sample { call_began: self.began, sent, ended: now, limit: 3 * server.answer };
        if !is_down && !rng.random_bool(server.failing) {
            budget.answered(self.membership.take(), 0, self.server, sample);
            return None;
        }
        let failed = FailedAttempt {
            key: GateKey {
                clock: 0,
                server: self.server,
                is_throttled: rng.random_bool(server.throttling),
            },
            sample,
            is_timeout: rng.random_bool(server.timing_out),
            is_unobserved: false,
            retries: self.retries,
        };
        self.membership = budget.failed(self.membership.take(), failed, self.retries < RETRIES);
        self.retries += 1;
        self.membership.as_ref().map(|_| now + BACKOFF)
    }
}

/// Runs `count` calls to their ends, and gives how many steps that took.
fn run(count: usize, server: Server, rng: &mut Rng) -> usize {
    let (budget, started, woken) = (Budget::new(), Instant::now(), Arc::default());
    let new_call = |index| {
        let began = started + Duration::from_millis(rng.random_range(0..5000));
        Call {
            began,
            server: [None, Some(Origin::of("a.test"))][index % 2],
            retries: 0,
            membership: None,
            sent: None,
            due: Some(began),
            is_in_line: false,
            waker: Arc::new(Wakes(Arc::clone(&woken), index)).into(),
        }
    };
    let mut calls: Vec<_> = (0..count).map(new_call).collect();
    let mut timers: BinaryHeap<_> =
        calls.iter().enumerate().map(|(index, call)| Reverse((call.began, index))).collect();
    let mut steps = 0;
    while let Some(Reverse((now, index))) = timers.pop() {
        let call = &mut calls[index];
        if call.due != Some(now) {
            continue;
        }
        steps += 1;
        assert!(
            !call.is_in_line || now <= call.began + DEADLINE,
            "a waiter outlived its deadline: {server:?}"
        );
        call.due = call.step(&budget, server, now < started + server.down_for, now, rng);
        if call.due.is_none() || rng.random_bool(server.dropping) {
            call.due = None;
            call.is_in_line = false;
            call.membership = None;
        }
        timers.extend(call.due.map(|due| Reverse((due, index))));
        for index in std::mem::take(&mut *lock(&woken)) {
            if calls[index].is_in_line {
                calls[index].due = Some(now);
                timers.push(Reverse((now, index)));
            }
        }
    }
    assert!(!budget.is_listening() && lock(&budget.gates().table).gates.is_empty(), "{server:?}");
    steps
}

fn random_server(rng: &mut Rng) -> Server {
    let mut share = || [0.0, 0.0, 0.3, 1.0][rng.random_range(0..4)];
    Server {
        failing: share(),
        timing_out: share(),
        throttling: share(),
        dropping: share() / 20.0,
        down_for: Duration::from_millis(rng.random_range(0..12_000)),
        answer: Duration::from_millis(1 << rng.random_range(0..11)),
    }
}

#[test]
fn no_waiter_is_forgotten_or_outlives_its_deadline_and_nothing_is_left_behind() {
    for seed in 0..200 {
        let rng = &mut Rng::seed_from_u64(seed);
        run(rng.random_range(1..300), random_server(rng), rng);
    }
}

#[test]
fn ten_times_the_calls_take_about_ten_times_the_steps() {
    for seed in 0..12 {
        let rng = &mut Rng::seed_from_u64(seed);
        let server = random_server(rng);
        let (usual, tenfold) = (run(500, server, rng), run(5000, server, rng));
        assert!(tenfold < 25 * usual, "{usual} and {tenfold}: {server:?}");
    }
}
