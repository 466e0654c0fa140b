//! The engine by itself, with no runtime and no clock.

use super::*;
use crate::values::failure::Verdict;
use crate::values::policy::{Jitter, Policy};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const STEADY: Settings = Settings { jitter: Jitter::None, ..Settings::DEFAULT };

/// One call, on a time that the test moves.
struct Run<'a> {
    engine: Engine,
    terms: Terms<'a>,
    now: Now,
    seed: u64,
}

impl<'a> Run<'a> {
    fn new(settings: &'a Settings) -> Self {
        let now = Now {
            started: Instant::now(),
            elapsed: 0,
            enclosing_limit: NEVER,
            clock: 0,
            is_stopped: false,
        };
        Self {
            engine: Engine::default(),
            terms: Terms { settings, budget: None, breaker: None },
            now,
            seed: 0,
        }
    }

    fn start(&mut self) -> Result<Permit, Stop> {
        for _ in 0..10_000 {
            let admission = match self.engine.attempts() {
                0 => self.engine.admit_first(self.terms, self.now.started, true),
                _ => self.engine.admit(self.terms, self.now, Waker::noop(), true),
            };
            match admission {
                Admission::Go(permit) => return Ok(permit),
                Admission::Stop(stop) => return Err(stop),
                Admission::WaitUntil(time) => {
                    assert!(time > self.now.elapsed, "a wait that would spin");
                    self.now.elapsed = time;
                }
            }
        }
        panic!("the call never gets its turn");
    }

    fn end(
        &mut self,
        permit: Permit,
        failure: &Failure,
        change: impl FnOnce(&mut Ending<'_>),
    ) -> Next {
        let (outcome, inner, seed) = (Outcome::Transient, Spent::default(), self.seed);
        let mut ending =
            Ending { outcome, failure, server: None, is_unrepeatable: false, inner, seed };
        change(&mut ending);
        self.engine.settle(permit, self.terms, self.now, &ending).next
    }

    fn fail(&mut self, failure: &Failure, change: impl FnOnce(&mut Ending<'_>)) -> Next {
        self.start().map_or_else(Next::Stop, |permit| self.end(permit, failure, change))
    }
}

fn transient() -> Failure {
    Failure::new(Verdict::Transient)
}

fn wait(seconds: u64) -> Next {
    Next::Wait(Duration::from_secs(seconds))
}

#[test]
fn it_backs_off_until_no_retry_is_left() {
    let mut run = Run::new(&STEADY);
    let decisions = [(); 5].map(|()| run.fail(&transient(), |_| {}));
    assert_eq!(decisions, [wait(1), wait(2), wait(4), wait(8), Next::Stop(Stop::Attempts)]);
    assert_eq!((run.now.elapsed, run.engine.spent().retries), (15 * SECOND, 4));
}

#[test]
fn each_reason_stops_a_call() {
    let stop = |failure, change: fn(&mut Ending<'_>)| Run::new(&STEADY).fail(&failure, change);
    let permanent: fn(&mut Ending<'_>) = |ending| ending.outcome = Outcome::Permanent;
    let cases = [
        (stop(transient(), permanent), Stop::Permanent),
        (stop(Failure::unknown(), permanent), Stop::Unclassified),
        (stop(transient(), |ending| ending.is_unrepeatable = true), Stop::Unrepeatable),
        (stop(transient(), |ending| ending.inner.retries = 4), Stop::Attempts),
        (
            stop(transient(), |ending| ending.inner = Spent { retries: 4, were_withheld: true }),
            Stop::Budget,
        ),
        (stop(transient().with_retry_after(Duration::from_secs(999)), |_| {}), Stop::RetryAfter),
    ];
    for (next, expected) in cases {
        assert_eq!(next, Next::Stop(expected));
    }
    let mut enclosed = Run::new(&STEADY);
    enclosed.now.enclosing_limit = SECOND;
    assert_eq!(enclosed.fail(&transient(), |_| {}), Next::Stop(Stop::Deadline));
}

#[test]
fn two_permits_can_be_live_at_once() {
    let mut run = Run::new(&STEADY);
    let (first, second) = (run.start().unwrap(), run.start().unwrap());
    assert_eq!((first.number, second.number), (1, 2));
    assert_eq!(run.end(second, &transient(), |_| {}), wait(2));
    assert_eq!(run.end(first, &transient(), |_| {}), wait(1));
}

#[test]
fn the_breaker_runs_on_the_time_that_it_is_given() {
    let breaker = Breaker::new(2, Duration::from_secs(30));
    let run = |started| {
        let mut run = Run::new(&STEADY);
        (run.terms.breaker, run.now.started) = (Some(&breaker), started);
        run
    };
    let mut first = run(Instant::now());
    assert_eq!(
        [(); 2].map(|()| first.fail(&transient(), |_| {})),
        [wait(1), Next::Stop(Stop::Breaker)]
    );
    let after = |seconds| run(first.now.instant() + Duration::from_secs(seconds)).start();
    assert_eq!(after(29).err(), Some(Stop::Breaker));
    assert!(after(30).unwrap().ticket.unwrap().is_probe);
    assert_eq!(after(30).err(), Some(Stop::Breaker));
}

fn random_policy(rng: &mut Xoshiro256PlusPlus) -> Option<Policy> {
    let jitter =
        [Jitter::Equal, Jitter::Full, Jitter::Decorrelated, Jitter::None][rng.random_range(0..4)];
    let policy = Policy::builder().max(rng.random_range(1..12)).jitter(jitter);
    let mut span = |most| Duration::from_millis(rng.random_range(1..most));
    policy.base(span(3000)).cap(span(20_000)).deadline(span(90_000)).build().ok()
}

#[test]
fn limits_hold_for_any_policy_and_any_failures() {
    let mut retries = 0;
    for seed in 0..3000 {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let Some(Policy(settings)) = random_policy(rng) else { continue };
        let (budget, mut run) = (Budget::new(), Run { seed, ..Run::new(&settings) });
        run.terms.budget = Some(&budget);
        while let Ok(permit) = run.start() {
            assert!(
                permit.number <= settings.max + 1 && Some(permit.began) < settings.deadline,
                "seed {seed}"
            );
            run.now.elapsed =
                permit.limit(&settings).min(permit.began + rng.random_range(0..2 * SECOND));
            let asked =
                rng.random_bool(0.3).then(|| Duration::from_millis(rng.random_range(1..9000)));
            let Next::Wait(wait) = run.end(permit, &transient().with_retry_after(asked), |_| {})
            else {
                break;
            };
            let longest =
                asked.map_or(settings.cap, |asked| settings.cap.max(nanos(asked + asked / 10)));
            assert!(Some(wait) >= asked && nanos(wait) <= longest, "seed {seed}");
            retries += 1;
        }
    }
    assert!(retries > 5000);
}

#[test]
fn the_look_ahead_is_what_plain_backoff_then_does() {
    for seed in 0..1000 {
        let Some(Policy(settings)) = random_policy(&mut SeedableRng::seed_from_u64(seed)) else {
            continue;
        };
        let mut run = Run { seed, ..Run::new(&settings) };
        let Next::Wait(_) = run.fail(&transient(), |_| {}) else { continue };
        let foreseen =
            run.engine.history.as_ref().unwrap().plain_backoff(run.terms, run.now, 1, settings.max);
        while let Next::Wait(_) = run.fail(&transient(), |_| {}) {}
        assert_eq!(
            (foreseen.last_retry, foreseen.retries),
            (run.now.elapsed, run.engine.spent().retries),
            "seed {seed}"
        );
    }
}

#[test]
fn the_look_ahead_lets_attempts_grow_with_their_timeout() {
    let settings = Settings { timeout: Some(SECOND), timeout_growth: 2.0, max: 3, ..STEADY };
    let mut run = Run::new(&settings);
    let permit = run.start().unwrap();
    run.now.elapsed = SECOND;
    run.end(permit, &transient(), |_| {});
    let foreseen = run.engine.history.as_ref().unwrap().plain_backoff(run.terms, run.now, 1, 3);
    assert_eq!((foreseen.last_retry, foreseen.retries), ((1 + 1 + 2 + 2 + 4 + 4) * SECOND, 3));
}

#[test]
fn a_servers_wait_gives_way_to_the_backoff_only_after_it_was_obeyed_in_vain() {
    let asks = transient().with_retry_after(Duration::from_nanos(1));
    let (mut run, exactly) = (Run::new(&STEADY), Next::Wait(Duration::from_nanos(1)));
    assert_eq!(run.fail(&Verdict::Now.into(), |_| {}), wait(0));
    assert_eq!([(); 2].map(|()| run.fail(&asks, |_| {})), [exactly, wait(4)]);
    assert!(Asked::Exactly(1).again() == Asked::AtLeast(1));
    assert!(Asked::Exactly(0).again() == Asked::Exactly(0));
}

#[test]
fn no_wait_takes_all_the_time_that_is_left() {
    for (failure, left, next) in [
        (transient(), SECOND + TICK + 1, wait(1)),
        (transient(), SECOND + TICK, Next::Stop(Stop::Deadline)),
        (Verdict::Now.into(), TICK, Next::Stop(Stop::Deadline)),
        (transient().with_retry_after(Duration::from_secs(1)), 1_001_000_001, wait(1)),
        (
            transient().with_retry_after(Duration::from_secs(1)),
            1_001_000_000,
            Next::Stop(Stop::RetryAfter),
        ),
    ] {
        let mut run = Run::new(&STEADY);
        run.now.enclosing_limit = left;
        assert_eq!(run.fail(&failure, |_| {}), next, "{left}");
    }
}

#[test]
fn without_a_deadline_a_server_is_waited_for_an_hour_at_most() {
    let settings = Settings { deadline: None, ..STEADY };
    let asks = |seconds| transient().with_retry_after(Duration::from_secs(seconds));
    assert!(matches!(Run::new(&settings).fail(&asks(3600), |_| {}), Next::Wait(_)));
    assert_eq!(Run::new(&settings).fail(&asks(3601), |_| {}), Next::Stop(Stop::RetryAfter));
}

#[test]
fn retries_that_the_budget_withheld_stay_the_reason_to_stop() {
    let mut run = Run::new(&STEADY);
    run.fail(&transient(), |ending| ending.inner = Spent { retries: 3, were_withheld: true });
    assert_eq!(run.fail(&transient(), |_| {}), Next::Stop(Stop::Budget));
}
