//! The nearest possible policy, from any settings.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use retry_runtime::{Policy, PolicyBuilder, policy};
use std::time::Duration;

fn builder(options: &str) -> PolicyBuilder {
    let options = options.split(' ').map(|option| option.split_once('=').unwrap());
    options.fold(Policy::builder(), |builder, (name, value)| builder.set(name, value))
}

#[test]
fn each_fault_has_its_nearest_policy() {
    let cases = [
        ("max=-1", policy!(max = 0)),
        ("max=2.6", policy!(max = 3)),
        ("base=0", policy!(base = "1ns")),
        ("cap=0s", policy!(base = "1ns", cap = "1ns")),
        ("cap=500years", policy!(cap = "100years")),
        ("jitter=1h", policy!(jitter = "30s")),
        ("factor=0.2", policy!(factor = 1)),
        ("factor=3 backoff=fixed", policy!(backoff = fixed)),
        ("timeout_growth=2", Policy::DEFAULT),
        ("backoff=none jitter=decorrelated", policy!(backoff = none, jitter = none)),
        ("statuses=200,503,x", policy!(statuses = [503])),
        ("timeout=0 deadline=0s", Policy::DEFAULT),
        ("max=many base=500 factor=NaN backoff=cubic statuses=x colour=red", Policy::DEFAULT),
        // A limit that is stated holds.
        ("base=10s cap=2s", policy!(base = "2s", cap = "2s")),
        ("timeout=1m deadline=10s", policy!(timeout = "10s", deadline = "10s")),
        ("base=10s deadline=1s", policy!(max = 0, base = "10s", deadline = "1s")),
        // A default gives way.
        ("base=1m", policy!(base = "1m", cap = "1m")),
        ("max=unlimited", policy!(max = unlimited, deadline = none)),
        (
            "max=60 base=20s backoff=fixed",
            policy!(max = 60, base = "20s", backoff = fixed, deadline = "25m"),
        ),
        ("max=1 timeout=1h", policy!(max = 1, timeout = "1h", deadline = "2h 5m 1s")),
    ];
    for (options, nearest) in cases {
        assert!(builder(options).build().is_err(), "{options}");
        assert_eq!(builder(options).build_clamped(), nearest, "{options}");
    }
    let typed = Policy::builder().cap(Duration::MAX).factor(f64::INFINITY).statuses(0..=u16::MAX);
    let typed = typed.build_clamped();
    assert!(typed.factor().is_finite() && typed.statuses().len() == 200);
    assert_eq!(typed.cap(), policy!(cap = "100years").cap());
}

#[test]
fn any_input_gives_a_valid_policy_and_a_valid_one_is_unchanged() {
    const SPANS: &str = "0 1ns 3ms 1s 20s 30s 4m 5m 2h 100years 101years -1s 5 2M none 1e9s";
    const FACTORS: &str = "1 1.000001 1.5 2 2 1e308 0 -3 inf NaN x";
    let options = [
        ("max", "0 1 4 30 1000 4294967294 4294967295 1e30 -1 0.5 unlimited NaN"),
        ("base", SPANS),
        ("cap", SPANS),
        ("deadline", SPANS),
        ("timeout", SPANS),
        ("jitter", SPANS),
        ("jitter", "equal full decorrelated none"),
        ("backoff", "exponential linear fixed none 7"),
        ("factor", FACTORS),
        ("timeout_growth", FACTORS),
        ("statuses", "[] 503 [429,99] 600 界"),
    ];
    let (mut rng, mut valid) = (Xoshiro256PlusPlus::seed_from_u64(1), 0);
    for _ in 0..5000 {
        let mut builder = Policy::builder();
        for _ in 0..rng.random_range(1..9) {
            let (name, values) = options.choose(&mut rng).unwrap();
            let values: Vec<_> = values.split(' ').collect();
            builder = builder.set(name, values.choose(&mut rng).unwrap());
        }
        let clamped = builder.clone().build_clamped();
        // Loading checks every range and every rule.
        let loaded = serde_json::from_value(serde_json::to_value(clamped).unwrap());
        assert_eq!(loaded.ok(), Some(clamped), "{builder:?}");
        if let Ok(policy) = builder.build() {
            assert_eq!(clamped, policy);
            valid += 1;
        }
    }
    assert!((500..4500).contains(&valid), "{valid}");
}
