use super::super::pace::Pace;
use super::{assert_near, at, first, ms, retry};

/// Retries in each second.
fn rate(pace: &mut Pace) -> f64 {
    pace.gap_after_retry(at(0), false).as_secs_f64().recip()
}

fn let_out(pace: &mut Pace, retries: u32, time: u64) -> f64 {
    for _ in 0..retries {
        pace.gap_after_retry(at(time), true);
    }
    rate(pace)
}

/// One retry in each second, after a first refusal.
fn halved() -> Pace {
    let mut pace = Pace::new(at(0));
    assert_eq!(pace.refused(retry(0, 0), Some(ms(5000))), None);
    pace
}

#[test]
fn it_rises_fast_until_a_refusal_and_slowly_after_it() {
    let mut pace = Pace::new(at(0));
    assert_near(rate(&mut pace), 2.0);
    assert_near(let_out(&mut pace, 2, 0), 3.125);
    let fast = let_out(&mut pace, 3, 0);
    assert_near(let_out(&mut pace, 1, 0), fast + 1.5);
    assert_near(let_out(&mut halved(), 2, 0), 1.002 * 1.004);
}

#[test]
fn it_rises_fast_again_once_the_limit_has_eased() {
    let slow = 1.002 * 1.004 * 1.006;
    assert_near(let_out(&mut halved(), 4, 2000), slow * 1.008);
    assert_near(let_out(&mut halved(), 4, 2001), slow * 1.25);
}

#[test]
fn a_refusal_cuts_gently_unless_the_rate_had_not_settled() {
    for (run, cut) in [(99, 0.85), (100, 0.5)] {
        let mut pace = halved();
        let before = let_out(&mut pace, run, 0);
        pace.refused(retry(0, 0), None);
        assert!((rate(&mut pace) / before - cut).abs() < 1e-4, "{run}");
    }
}

#[test]
fn only_a_retry_that_was_sent_since_the_last_cut_counts() {
    let mut pace = Pace::new(at(100));
    for (sample, expected) in
        [(first(100, 200), 2.0), (retry(99, 200), 2.0), (retry(100, 200), 1.0)]
    {
        pace.refused(sample, None);
        assert_near(rate(&mut pace), expected);
    }
}

#[test]
fn no_cut_goes_below_the_servers_wait_or_a_share_of_the_first_attempts() {
    for (asked, least) in [(None, 0.1), (Some(ms(2000)), 0.5), (Some(ms(100)), 10.0)] {
        let mut pace = Pace::new(at(0));
        for _ in 0..30 {
            pace.refused(retry(0, 0), asked);
        }
        assert_near(rate(&mut pace), least);
    }
    let mut pace = Pace::new(at(0));
    (0..60).for_each(|_| pace.accepted(first(0, 0)));
    pace.refused(retry(0, 2000), None);
    assert_near(rate(&mut pace), 1.5);
}

#[test]
fn refusals_in_a_row_pause_the_whole_line() {
    for (retries_between, pause) in [(0, Some(ms(5000))), (1, Some(ms(5000))), (2, None)] {
        let mut pace = halved();
        let_out(&mut pace, retries_between, 0);
        assert_eq!(pace.refused(retry(0, 0), Some(ms(5000))), pause);
        pace.accepted(retry(0, 0));
        assert!(!pace.is_contended());
    }
}

#[test]
fn waiting_is_futile_unless_first_attempts_are_what_takes_the_limit() {
    let refused = |times, first_attempts_from| {
        let mut pace = Pace::new(at(0));
        for number in 1..=times {
            if number >= first_attempts_from {
                pace.accepted(first(0, 0));
            }
            pace.refused(retry(0, 0), None);
        }
        pace
    };
    assert!(!refused(7, 99).is_futile() && refused(8, 99).is_futile());
    assert!(!refused(8, 2).is_futile() && refused(8, 3).is_futile());
    let mut saturated = refused(8, 1);
    saturated.refused(first(0, 0), None);
    assert!(saturated.is_futile());
}
