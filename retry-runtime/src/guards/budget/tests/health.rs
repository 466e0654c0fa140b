use super::super::health::Health;
use super::{Sample, at, first, ms, retry};

/// How many such failures it takes until the server is down, if 100 do.
fn failures_until_down(health: &mut Health, sample: Sample, is_grave: bool) -> Option<u32> {
    (1..100).find(|_| {
        health.failed(sample, is_grave);
        health.is_down()
    })
}

#[test]
fn a_streak_of_failures_shows_a_server_down() {
    let new = || Health::new(first(0, 0));
    assert_eq!(failures_until_down(&mut new(), retry(0, 10), false), Some(8));
    assert_eq!(failures_until_down(&mut new(), first(0, 10), true), Some(4));
    assert_eq!(failures_until_down(&mut new(), first(0, 10), false), None);
    let mut doubted = new();
    doubted.is_in_doubt = true;
    doubted.failed(first(0, 10), false);
    assert_eq!(failures_until_down(&mut doubted, retry(0, 10), false), Some(9));
    doubted.forgive();
    assert!(!doubted.is_down());
}

#[test]
fn failures_from_before_a_sign_of_life_or_close_to_an_answer_show_nothing() {
    let mut health = Health::new(first(0, 0));
    health.show_life(at(100), at(110));
    assert_eq!(failures_until_down(&mut health, retry(99, 200), false), None);
    health.answered(retry(200, 200));
    assert_eq!(failures_until_down(&mut health, retry(200, 209), false), None);
    assert_eq!(failures_until_down(&mut health, retry(200, 210), false), Some(1));
}

#[test]
fn a_lull_is_five_usual_gaps_between_first_attempts() {
    let mut health = Health::new(first(0, 0));
    health.failed(first(0, 100), false);
    health.failed(retry(0, 150), false);
    health.answered(first(0, 300));
    assert_eq!(health.lull(), ms(750));
}
