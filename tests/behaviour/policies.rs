//! A policy from the macro, the builder and files.

use crate::support::{ms, secs};
use retry_runtime::{Backoff, Jitter, Policy, policy};
use std::time::Duration;

const SAMPLE: Policy = policy!(
    max = 6,
    base = "1.5s",
    backoff = linear,
    jitter = "250ms",
    deadline = "2m",
    statuses = [503, 429]
);

#[test]
fn every_way_gives_the_same_policy() {
    let built = Policy::builder()
        .max(6)
        .base(ms(1500))
        .cap(secs(30))
        .backoff(Backoff::Linear)
        .jitter(Jitter::Added(ms(250)));
    assert_eq!(
        built
            .deadline(secs(120))
            .timeout(None)
            .timeout_growth(1.0)
            .statuses([429, 503, 429])
            .build(),
        Ok(SAMPLE)
    );
    let toml = "Max = '6'\nbase = '1.5 s'\ncap = '30 Seconds'\nbackoff = 'Linear'\njitter = '250MS'\ndeadline = ' 2m '\ntimeout = 'None'\ntimeout-growth = 1\nstatuses = '429, 503'";
    assert_eq!(toml::from_str::<Policy>(toml).unwrap(), SAMPLE);
    let json = r#"{"max": 6.0, "base": "1500ms", "backoff": "LINEAR", "jitter": "0.25s", "deadline": "1m 60s", "timeout": null, "statuses": ["429", 503]}"#;
    assert_eq!(serde_json::from_str::<Policy>(json).unwrap(), SAMPLE);
    let yaml = "max: 6\nbase: 1.5s\nbackoff: linear\njitter: 250ms\ndeadline: 2 min\ntimeout: none\nstatuses:\n  - 429\n  - 503";
    assert_eq!(serde_yaml_ng::from_str::<Policy>(yaml).unwrap(), SAMPLE);
    assert_eq!((SAMPLE.max(), SAMPLE.deadline(), SAMPLE.timeout()), (6, Some(secs(120)), None));
}

#[test]
fn a_derived_policy_changes_only_what_it_names() {
    const DERIVED: Policy = policy!(SAMPLE, timeout = "30s", max = 20,);
    assert_eq!(SAMPLE.to_builder().timeout(secs(30)).max(20).build(), Ok(DERIVED));
    assert_eq!(DERIVED.timeout(), Some(secs(30)));
    assert_ne!(DERIVED, SAMPLE);
    assert_eq!(policy!(deadline = "5m"), toml::from_str("").unwrap());
    assert_eq!(policy!(), Policy::default());
}

/// Users have files like this one, so it must always load.
#[test]
fn the_saved_format_is_pinned() {
    let saved = include_str!("../policies/saved.toml");
    assert_eq!(toml::from_str::<Policy>(saved).unwrap(), SAMPLE);
    assert_eq!(
        toml::to_string(&SAMPLE).unwrap().lines().collect::<Vec<_>>(),
        saved.lines().collect::<Vec<_>>()
    );
    assert!(
        format!("{SAMPLE:?}")
            .starts_with("Policy { max: 6, base: 1s 500ms, cap: 30s, backoff: linear")
    );
}

#[test]
fn the_saved_format_of_a_factor_is_pinned() {
    let (saved, policy) =
        (include_str!("../policies/factor.toml"), policy!(factor = 1.5, statuses = [503]));
    assert_eq!(toml::from_str::<Policy>(saved).unwrap(), policy);
    assert!(toml::to_string(&policy).unwrap().lines().eq(saved.lines()));
    assert_eq!(Policy::builder().factor(policy.factor()).statuses([503]).build(), Ok(policy));
}

#[test]
fn a_saved_policy_loads_back_equal() {
    let extreme = policy!(
        max = 4294967294,
        base = "1ns",
        cap = "100years",
        deadline = none,
        timeout = "45days 1us",
        timeout_growth = 1.1,
        statuses = []
    );
    for policy in crate::properties::policies(300).chain([
        extreme,
        Policy::DEFAULT,
        policy!(max = unlimited, deadline = none, backoff = none),
    ]) {
        assert_eq!(toml::from_str::<Policy>(&toml::to_string(&policy).unwrap()).unwrap(), policy);
        assert_eq!(
            serde_json::from_str::<Policy>(&serde_json::to_string(&policy).unwrap()).unwrap(),
            policy
        );
        assert_eq!(
            serde_yaml_ng::from_str::<Policy>(&serde_yaml_ng::to_string(&policy).unwrap()).unwrap(),
            policy
        );
    }
}

#[test]
fn a_bad_file_names_its_field() {
    let long = format!("base: {}s", "1".repeat(2000));
    let cases = [
        ("retries: 3", "unknown option `retries`; did you mean `max`?"),
        ("delay: 1s", "did you mean `base`?"),
        ("max_delay: 1s", "did you mean `cap`?"),
        ("max_elapsed: 1s", "did you mean `deadline`?"),
        ("colour: red", "unknown option `colour`; the options are max, base,"),
        ("max: 1\nMax: 2", "`max` is given twice"),
        ("max: -1", "`max` must be a whole number"),
        ("max: 4294967295", "`max` must be a whole number"),
        ("max: true", "a value for `max`, such as 4"),
        ("max: [1]", "a value for `max`"),
        ("base: 500", "`base` needs a unit; write \"500ms\" or \"500s\""),
        ("cap: 1.5", "`cap` needs a unit"),
        ("base: 0", "`base` of zero"),
        ("base: -1s", "`base` can't be negative"),
        ("base: 1,5s", "`base` must be a duration"),
        ("base: 0.0000000001s", "`base` must be a duration"),
        (&long, "`base` is longer than 2000 bytes"),
        ("cap: 2M", "`cap` is ambiguous"),
        ("cap: 101years", "`cap` is too long"),
        ("cap: 99999999999999999999s", "`cap` is too long"),
        ("factor: 0.5", "`factor` must be a factor of 1 or more"),
        ("multiplier: 3", "did you mean `factor`?"),
        ("backoff: cubic", "`backoff` must be"),
        ("jitter: some", "`jitter` must be `equal`"),
        ("deadline:", "`deadline` is empty"),
        ("timeout: 0s", "`timeout` of zero"),
        ("timeout: 1s\ntimeout_growth: .nan", "`timeout_growth` must be a factor of 1 or more"),
        ("timeout: 1s\ntimeout_growth: .inf", "`timeout_growth` must be a factor of 1 or more"),
        ("statuses: [200]", "`statuses` takes statuses from 400 to 599"),
        ("statuses: [503, ~]", "`statuses` takes statuses from 400 to 599"),
        ("statuses: ''", "`statuses` is blank"),
        (
            "cap: 500ms",
            "`base` is above `cap`, which no wait may exceed; lower `base` or raise `cap` (here base = 1s, cap = 500ms)",
        ),
        ("[1]", "a table of retry options"),
    ];
    for (yaml, expected) in cases {
        let error = serde_yaml_ng::from_str::<Policy>(yaml).unwrap_err().to_string();
        assert!(error.contains(expected), "{yaml}: {error}");
    }
}

#[test]
fn each_rule_has_its_boundary() {
    let cases = [
        ("max=unlimited deadline=none", "max=Unlimited", "`max = unlimited` would still end"),
        (
            "backoff=none deadline=1ms",
            "backoff=none jitter=decorrelated",
            "`jitter = decorrelated` makes",
        ),
        ("max=1 base=30s", "max=1 base=30001ms", "`base` is above `cap`"),
        ("jitter=30s", "jitter=30001ms", "`jitter` is above `cap`"),
        ("timeout=300s", "timeout=300001ms", "`timeout` is above `deadline`"),
        ("timeout_growth=1", "timeout_growth=1.01", "`timeout_growth` has no timeout"),
        ("deadline=501ms", "deadline=500ms", "`deadline` ends before"),
        ("max=0 deadline=1ms", "max=1 deadline=1ms", "`deadline` ends before"),
        ("jitter=full deadline=1ms", "jitter=none deadline=1s", "`deadline` ends before"),
        ("factor=2 backoff=linear", "factor=1.5 backoff=linear", "`factor` is only for"),
        ("factor=3 jitter=full", "factor=3 jitter=decorrelated", "`factor` is only for"),
        ("max=299 factor=1 jitter=none", "max=300 factor=1 jitter=none", "the waits for `max`"),
        // The first nine waits take 74.9 s, and each later one 30 s.
        ("max=16 factor=1.5 jitter=none", "max=17 factor=1.5 jitter=none", "the waits for `max`"),
        (
            "max=10 factor=1e300 jitter=none",
            "max=11 factor=1e300 jitter=none",
            "the waits for `max`",
        ),
        (
            "max=4000000000 base=70ns factor=1.00000000001 jitter=none",
            "max=4000000000 base=70ns factor=1.0000000001 jitter=none",
            "the waits for `max`",
        ),
        ("max=23", "max=24", "the waits for `max` retries"),
        ("max=24 deadline=5m", "max=24 jitter=full", "the waits for `max` retries"),
        (
            "base=19999ms cap=200s jitter=none",
            "base=20s cap=200s jitter=none",
            "the waits for `max` retries",
        ),
        ("max=13 jitter=none", "max=14 jitter=none", "the waits for `max` retries"),
        (
            "max=9 cap=9s jitter=decorrelated",
            "max=99 cap=9s jitter=decorrelated",
            "the waits for `max` retries",
        ),
        (
            "max=23 backoff=linear jitter=none",
            "max=24 backoff=linear jitter=none",
            "the waits for `max` retries",
        ),
        (
            "max=100 cap=3s backoff=linear jitter=none",
            "max=101 cap=3s backoff=linear jitter=none",
            "the waits for `max` retries",
        ),
        (
            "max=149 base=2s backoff=fixed jitter=none",
            "max=150 base=2s backoff=fixed jitter=none",
            "the waits for `max` retries",
        ),
        (
            "max=43 base=2s cap=7s jitter=none",
            "max=44 base=2s cap=7s jitter=none",
            "the waits for `max` retries",
        ),
    ];
    let build = |options: &str| {
        let options = options.split(' ').map(|option| option.split_once('=').unwrap());
        options.fold(Policy::builder(), |builder, (name, value)| builder.set(name, value)).build()
    };
    for (possible, impossible, message) in cases {
        assert!(build(possible).is_ok(), "{possible}");
        let error = build(impossible).unwrap_err().to_string();
        assert!(error.starts_with(message) && error.lines().count() == 1, "{impossible}: {error}");
    }
}

#[test]
fn the_builder_reports_every_bad_value() {
    let builder = Policy::builder()
        .base(Duration::ZERO)
        .cap(Duration::MAX)
        .timeout_growth(f64::NAN)
        .statuses([99])
        .set("x", "");
    assert_eq!(builder.build().unwrap_err().to_string().lines().count(), 5);
}

#[test]
fn equal_policies_behave_alike() {
    let stated = Policy::builder().deadline(Policy::DEFAULT.deadline()).build().unwrap();
    assert_eq!(stated, Policy::DEFAULT);
    assert_eq!(stated.to_builder().max(99).build(), Policy::DEFAULT.to_builder().max(99).build());
    assert_eq!(stated.to_builder().max(99).build(), Ok(policy!(Policy::DEFAULT, max = 99)));
    assert!(Policy::builder().max(99).build().is_err());
}

#[test]
fn every_option_has_a_getter() {
    assert_eq!(
        (SAMPLE.base(), SAMPLE.cap(), SAMPLE.statuses()),
        (ms(1500), secs(30), vec![429, 503])
    );
    assert_eq!((SAMPLE.backoff(), SAMPLE.jitter()), (Backoff::Linear, Jitter::Added(ms(250))));
    assert_eq!(policy!(timeout = "1s", timeout_growth = 1.5).timeout_growth().to_string(), "1.5");
}

#[test]
fn a_sum_that_overflows_is_too_long() {
    for text in [
        "18446744073709551615s 1000ms",
        "18446744073709551615s 500ms 500ms",
        "18446744073709551614s 1s 1000ms",
    ] {
        let error = Policy::builder().set("base", text).build().unwrap_err();
        assert!(error.to_string().contains("too long"), "{error}");
    }
}
