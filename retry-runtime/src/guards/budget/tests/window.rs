use super::super::window::Window;
use super::{assert_near, first, ms, retry};

/// A window after retries that were answered in these times, while it was full.
fn after(times: &[u64]) -> Window {
    let mut window = Window::NEW;
    for &took in times {
        window.answered(retry(0, took), 100, false);
    }
    window
}

#[test]
fn it_grows_as_far_as_answers_have_time_to_spare() {
    assert!(Window::NEW.has_room(3) && !Window::NEW.has_room(4));
    for (took, size) in [(100, 7.0), (200, 6.0), (400, 4.5), (900, 4.25)] {
        assert_near(after(&[took]).size, size);
    }
    assert_near(after(&[200, 280]).size, 7.5);
}

#[test]
fn room_that_is_not_used_is_given_up() {
    let mut window = Window::NEW;
    window.answered(retry(0, 400), 1, false);
    assert_near(window.size, 3.0);
}

#[test]
fn a_queue_slows_its_growth_and_then_narrows_it() {
    let state = |window: Window| (window.is_clear(), window.is_congested());
    assert_near(after(&[100, 460]).size, 8.0);
    assert_near(after(&[100, 460, 460]).size, 8.0);
    assert_near(after(&[100, 460, 1000]).size, 7.0);
    assert_eq!(state(after(&[200, 280])), (false, false));
    assert_eq!(state(after(&[100, 460, 460, 460])), (false, true));
    assert_eq!(state(after(&[100, 1000, 1000, 100])), (true, false));
    for (took, is_congested) in [(370, false), (371, true)] {
        let mut back_up = after(&[100]);
        back_up.answered(retry(0, took), 100, true);
        assert_eq!(back_up.is_congested(), is_congested);
    }
}

#[test]
fn timeouts_shut_it_and_first_attempts_open_it_a_little() {
    let mut window = Window::NEW;
    window.failed(retry(0, 10), false);
    assert!(!window.has_timed_out() && window.is_clear() && window.answer_time() == ms(300));
    for size in [3.0, 2.0, 1.0, 0.0, 0.0] {
        window.failed(retry(0, 1000), true);
        assert_near(window.size, size);
    }
    assert!(window.has_timed_out() && window.is_congested());
    window.answered(first(0, 100), 5, false);
    assert_near(window.size, 0.3);
    window.answered(retry(0, 100), 5, false);
    assert_near(window.size, 1.2);
    window.answered(first(0, 100), 5, false);
    assert_near(window.size, 1.2);
}

#[test]
fn a_timeout_inside_the_body_is_the_limit_until_an_answer_outlasts_it() {
    for (took, is_congested) in [(400, true), (500, false)] {
        let mut window = Window::NEW;
        window.failed(retry(0, 500), true);
        window.answered(retry(0, took), 100, false);
        assert_eq!(window.is_congested(), is_congested);
    }
}
