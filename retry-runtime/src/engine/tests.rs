//! The engine by itself, with no runtime and no clock.

use super::backoff::Asked;
use super::*;
use crate::values::event::Unrepeatable;
use crate::values::policy::{Jitter, Policy, SECOND, UNLIMITED};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const STEADY: Settings = Settings { jitter: Jitter::None, ..Settings::DEFAULT };
const ENTRANCE: Entrance =
    Entrance { can_stop: true, is_in_probe: false, has_new_key: false, is_late: false };

/// One call, on a time that the test moves.
struct Run<'a> {
    engine: Engine,
    ledger: Ledger,
    config: Config<'a>,
    situation: Situation,
    seed: u64,
}

impl<'a> Run<'a> {
    fn new(settings: &'a Settings) -> Self {
        Self::at(Instant::now(), settings)
    }

    fn at(now: Instant, settings: &'a Settings) -> Self {
        Self {
            engine: Engine::new(now),
            ledger: Ledger::default(),
            config: Config { settings, budget: None, breaker: None },
            situation: Situation {
                now,
                clock: 0,
                bound: None,
                within: None,
                is_disabled: false,
                is_stopped: false,
                are_retries_off: false,
                skips_waits: false,
            },
            seed: 0,
        }
    }

    fn elapsed(&self) -> Nanos {
        nanos(self.situation.now - self.engine.started())
    }

    fn pass(&mut self, time: Nanos) {
        self.situation.now += Duration::from_nanos(time);
    }

    fn start(&mut self) -> Result<AttemptLog, Stop> {
        if self.engine.attempts() == 0 {
            let mut log = AttemptLog::new(1, 0);
            return self.engine.admit_first(self.config, ENTRANCE, &mut log).map(|()| log);
        }
        for _ in 0..10_000 {
            match self.engine.admit(self.config, &self.situation, ENTRANCE, Waker::noop()) {
                Admission::Go(log) => return Ok(log),
                Admission::Stop(stop) => return Err(stop),
                Admission::WaitUntil(time) => {
                    assert!(time > self.situation.now, "a wait that would spin");
                    self.situation.now = time;
                }
            }
        }
        panic!("the call never gets its turn");
    }

    fn end(&mut self, log: &AttemptLog, failure: &Failure) -> Next {
        let result =
            AttemptResult { log, ledger: &self.ledger, failure, is_ready: true, seed: self.seed };
        self.engine.settle(self.config, &self.situation, result).next
    }

    fn fail(&mut self, failure: &Failure) -> Next {
        self.start().map_or_else(Next::Stop, |log| self.end(&log, failure))
    }

    fn fail_with_inner(&mut self, retries: u32, were_withheld: bool) -> Next {
        let mut log = self.start().unwrap();
        log.note_inner_call(Spent { retries, were_withheld });
        self.end(&log, &transient())
    }

    fn forecast(&self) -> (Nanos, u32) {
        let (settings, history) = (self.config.settings, self.engine.history.as_ref().unwrap());
        let forecast = history.forecast(settings, settings.deadline.unwrap(), 1, settings.max);
        (forecast.last_retry, forecast.retries)
    }
}

fn transient() -> Failure {
    Failure::new(Verdict::Transient)
}

fn asking(seconds: u64) -> Failure {
    transient().with_retry_after(Duration::from_secs(seconds))
}

fn wait(seconds: u64) -> Next {
    Next::Wait(Duration::from_secs(seconds))
}

#[test]
fn it_backs_off_until_no_retry_is_left() {
    let mut run = Run::new(&STEADY);
    let decisions = [(); 5].map(|()| run.fail(&transient()));
    assert_eq!(decisions, [wait(1), wait(2), wait(4), wait(8), Next::Stop(Stop::Attempts)]);
    assert_eq!((run.elapsed(), run.engine.spent().retries), (15 * SECOND, 4));
}

#[test]
fn each_reason_stops_a_call() {
    let stop = |change: fn(&mut Run<'_>)| {
        let mut run = Run::new(&STEADY);
        change(&mut run);
        run.fail(&transient())
    };
    let unknown = Failure { is_unknown: true, ..Failure::new(false) };
    let cases = [
        (Run::new(&STEADY).fail(&Failure::new(false)), Stop::Permanent),
        (Run::new(&STEADY).fail(&unknown), Stop::Unclassified),
        (Run::new(&STEADY).fail(&asking(999)), Stop::RetryAfter),
        (Run::new(&STEADY).fail_with_inner(4, false), Stop::Attempts),
        (Run::new(&STEADY).fail_with_inner(4, true), Stop::Budget),
        (stop(|run| run.ledger.forbid_repeat(Unrepeatable::NoRetry)), Stop::Unrepeatable),
        (stop(|run| run.situation.are_retries_off = true), Stop::Attempts),
        (stop(|run| run.situation.is_stopped = true), Stop::Signal),
        (
            stop(|run| {
                run.situation.bound = Some(Bound {
                    left: Duration::from_secs(1),
                    length: Duration::ZERO,
                    is_callers: false,
                });
            }),
            Stop::Deadline,
        ),
    ];
    for (next, expected) in cases {
        assert_eq!(next, Next::Stop(expected));
    }
}

#[test]
fn two_live_attempts_keep_their_own_logs_and_the_longer_wait() {
    for asks_first in [false, true] {
        let mut run = Run::new(&STEADY);
        let mut first = run.start().unwrap();
        run.pass(SECOND);
        let second = run.start().unwrap();
        first.note_failure(asking(30).with_status(503));
        let numbered = [&first, &second].map(|log| (log.number(), log.began()));
        assert_eq!(numbered, [(1, 0), (2, SECOND)]);

        let mut logs = [first, second];
        if !asks_first {
            logs.reverse();
        }
        for log in &logs {
            run.end(log, &log.complete(transient()));
        }
        let third = run.start().unwrap();
        assert!(third.number() == 3 && third.began() >= 31 * SECOND, "{}", third.began());
    }
}

#[test]
fn the_breaker_runs_on_the_time_that_it_is_given() {
    let breaker = Breaker::new(2, Duration::from_secs(30));
    let run = |started| {
        let mut run = Run::at(started, &STEADY);
        run.config.breaker = Some(&breaker);
        run
    };
    let mut first = run(Instant::now());
    assert_eq!([(); 2].map(|()| first.fail(&transient())), [wait(1), Next::Stop(Stop::Breaker)]);
    let after = |seconds| run(first.situation.now + Duration::from_secs(seconds)).start();
    assert_eq!(after(29).err(), Some(Stop::Breaker));
    let probe = after(30).unwrap();
    assert!(probe.is_probe_of(&breaker));
    assert_eq!(after(30).err(), Some(Stop::Breaker));
    drop(probe);
    assert!(after(30).is_ok());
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
        run.config.budget = Some(&budget);
        while let Ok(log) = run.start() {
            assert!(
                log.number() <= settings.max + 1 && Some(log.began()) < settings.deadline,
                "seed {seed}"
            );
            run.pass(rng.random_range(0..2 * SECOND).min(log.limit(&settings) - log.began()));
            let asked =
                rng.random_bool(0.3).then(|| Duration::from_millis(rng.random_range(1..9000)));
            let Next::Wait(wait) = run.end(&log, &transient().with_retry_after(asked)) else {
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
fn the_forecast_is_what_plain_backoff_then_does() {
    for seed in 0..1000 {
        let Some(Policy(settings)) = random_policy(&mut SeedableRng::seed_from_u64(seed)) else {
            continue;
        };
        let mut run = Run { seed, ..Run::new(&settings) };
        let Next::Wait(_) = run.fail(&transient()) else { continue };
        let forecast = run.forecast();
        while let Next::Wait(_) = run.fail(&transient()) {}
        assert_eq!(forecast, (run.elapsed(), run.engine.spent().retries), "seed {seed}");
    }
}

#[test]
fn the_forecast_lets_attempts_grow_with_their_timeout() {
    let settings = Settings { timeout: Some(SECOND), timeout_growth: 2.0, max: 3, ..STEADY };
    let mut run = Run::new(&settings);
    let log = run.start().unwrap();
    run.pass(SECOND);
    run.end(&log, &transient());
    assert_eq!(run.forecast(), ((1 + 1 + 2 + 2 + 4 + 4) * SECOND, 3));
}

#[test]
fn a_servers_wait_gives_way_to_the_backoff_only_after_it_was_obeyed_in_vain() {
    let asks = transient().with_retry_after(Duration::from_nanos(1));
    let (mut run, exactly) = (Run::new(&STEADY), Next::Wait(Duration::from_nanos(1)));
    assert_eq!(run.fail(&Verdict::Now.into()), wait(0));
    assert_eq!([(); 2].map(|()| run.fail(&asks)), [exactly, wait(4)]);
    assert!(Asked::Exactly(1).again() == Asked::AtLeast(1));
    assert!(Asked::Exactly(0).again() == Asked::Exactly(0));
}

#[test]
fn no_wait_takes_all_the_time_that_is_left() {
    for (failure, left, next) in [
        (transient(), 1_001_000_001, wait(1)),
        (transient(), 1_001_000_000, Next::Stop(Stop::Deadline)),
        (Verdict::Now.into(), 1_000_000, Next::Stop(Stop::Deadline)),
        (asking(1), 1_001_000_001, wait(1)),
        (asking(1), 1_001_000_000, Next::Stop(Stop::RetryAfter)),
    ] {
        let mut run = Run::new(&STEADY);
        run.situation.bound = Some(Bound {
            left: Duration::from_nanos(left),
            length: Duration::ZERO,
            is_callers: false,
        });
        assert_eq!(run.fail(&failure), next, "{left}");
    }
}

#[test]
fn without_a_deadline_a_server_is_waited_for_an_hour_at_most_unless_retries_are_unlimited() {
    let settings = Settings { deadline: None, ..STEADY };
    assert!(matches!(Run::new(&settings).fail(&asking(3600)), Next::Wait(_)));
    assert_eq!(Run::new(&settings).fail(&asking(3601)), Next::Stop(Stop::RetryAfter));
    let endless = Settings { max: UNLIMITED, ..settings };
    assert!(matches!(Run::new(&endless).fail(&asking(86_400)), Next::Wait(_)));
}

#[test]
fn retries_that_the_budget_withheld_stay_the_reason_to_stop() {
    let mut run = Run::new(&STEADY);
    run.fail_with_inner(3, true);
    assert_eq!(run.fail(&transient()), Next::Stop(Stop::Budget));
}
