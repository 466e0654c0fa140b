//! What holds for any policy, any sequence of outcomes and any moment of dropping.

use crate::support::Does::{Fail, FailAfter, FailForGood, Hang, Succeed, SucceedAfter};
use crate::support::{Script, ms, secs};
use futures_util::future::join_all;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use retry_runtime::{
    Backoff, Breaker, BreakerState, Budget, IdempotencyKey, Jitter, Policy, policy, report, retry,
    testing,
};
use std::io;
use std::time::Duration;
use tokio::time::{sleep, timeout};

const CAP: Duration = secs(4);

pub fn policies(count: u64) -> impl Iterator<Item = Policy> {
    (0..count).filter_map(|seed| {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut span = |most: u64| Duration::from_micros(rng.random_range(1..most * 1000));
        let (base, added, deadline, limit) = (span(4000), span(4000), span(40_000), span(6000));
        let jitters =
            [Jitter::Equal, Jitter::Full, Jitter::Decorrelated, Jitter::None, Jitter::Added(added)];
        let limit = rng.random_bool(0.7).then_some(limit);
        let builder = Policy::builder()
            .max(rng.random_range(0..9))
            .base(base)
            .cap(CAP)
            .backoff(*[Backoff::Exponential, Backoff::Linear, Backoff::Fixed].choose(&mut rng)?)
            .jitter(*jitters.choose(&mut rng)?)
            .deadline(rng.random_bool(0.8).then_some(deadline))
            .timeout(limit)
            .timeout_growth(limit.map_or(1.0, |_| *[1.0, 1.25, 3.0].choose(&mut rng).unwrap()));
        builder.build().ok()
    })
}

#[retry(policy = policy, budget = budget, breaker = breaker, key = IdempotencyKey::random())]
async fn call(
    policy: Policy,
    budget: &Budget,
    breaker: &Breaker,
    script: &Script,
    keys: &mut Vec<String>,
) -> io::Result<()> {
    keys.push(idempotency_key.to_string());
    script.run().await
}

async fn check_one_call(policy: Policy, budget: &Budget, breaker: &Breaker, seed: u64) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let step = |_| {
        let delay = ms(rng.random_range(1..3000));
        *[
            Fail,
            Fail,
            Fail,
            FailAfter(delay),
            FailAfter(delay),
            Hang,
            Succeed,
            SucceedAfter(delay),
            FailForGood,
        ]
        .choose(&mut rng)
        .unwrap()
    };
    let script = Script::new((0..10).map(step).collect::<Vec<_>>());
    let dropped_at = if rng.random() { ms(rng.random_range(0..15_000)) } else { secs(300) };
    let mut keys = Vec::new();
    let call =
        async { timeout(dropped_at, call(policy, budget, breaker, &script, &mut keys)).await };
    let (_, report) = report(testing::seed_jitter(seed, call)).await;

    let context = format!("seed {seed}, {policy:?}, {report:#?}");
    assert!(script.runs() <= policy.max() as usize + 1, "{context}");
    assert_eq!(report.attempts(), script.runs(), "{context}");
    assert_eq!(
        report.events().iter().filter(|event| event.may_have_applied.is_some()).count(),
        1,
        "{context}"
    );
    assert!(report.waits().iter().all(|&wait| wait <= CAP), "{context}");
    assert!(keys.iter().all(|key| *key == keys[0]), "{context}");
    if let Some(deadline) = policy.deadline() {
        assert!(script.elapsed() <= deadline + ms(1), "{context}");
        assert!(
            script.starts_ms().iter().all(|&start| start * 1000 < deadline.as_micros()),
            "{context}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn limits_hold_and_nothing_leaks() {
    let (budget, breaker) = (Budget::new(), Breaker::new(70, secs(2)));
    let mut checked = 0;
    for policy in policies(150) {
        join_all(
            (0..40).map(|index| check_one_call(policy, &budget, &breaker, checked * 40 + index)),
        )
        .await;
        checked += 1;

        // A leaked probe would refuse this call, and a leaked seat would delay its retries.
        sleep(secs(2)).await;
        call(policy, &budget, &breaker, &Script::new([Succeed]), &mut Vec::new()).await.unwrap();
        assert_eq!(breaker.state(), BreakerState::Closed);
        let script = Script::new([Fail]);
        let prompt = policy!(max = 20, base = "1ms", backoff = fixed, jitter = none);
        let lone = async |_| {
            call(prompt, &budget, &Breaker::new(99, secs(1)), &script, &mut Vec::new()).await
        };
        join_all((0..4).map(lone)).await;
        assert_eq!((script.runs(), script.elapsed()), (84, ms(20)));
    }
    assert!(checked > 100);
}
