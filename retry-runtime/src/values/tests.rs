use super::causes::failure_below;
use super::failure::{Failure, Verdict};
use super::fingerprint;
use super::key_text::find;
use crate::IdempotencyKey;
use std::io;
use std::time::Duration;

#[test]
fn a_failure_gives_back_what_it_was_told() {
    let none = Failure::default();
    let all = Failure::new(Verdict::Now).timed_out().refused();
    assert_eq!((none.verdict(), none.is_timeout(), none.is_refused()), (None, false, false));
    assert_eq!(
        (all.verdict(), all.is_timeout(), all.is_refused()),
        (Some(Verdict::Now), true, true)
    );
    assert!(all.has_cause && Failure::caused(true, true).is_timeout());
    assert_eq!(Verdict::Permanent.to_string(), "a permanent failure");
}

#[test]
fn merging_failures_loses_no_fact() {
    let stated = Failure::new(true).with_status(429).timed_out().refused();
    let stated = stated.with_retry_after(Duration::from_secs(1)).with_url(Some("http://a.test/"));
    let all = Failure { ends_early: true, is_overruled: true, ..stated };
    assert_eq!(Failure::default().or(&all), all);
    assert_eq!(all.clone().or(&Failure::default()), all);
}

#[test]
fn a_foreign_parser_can_say_that_its_input_ended() {
    assert!(failure_below(&io::Error::other("EOF while parsing a value")).ends_early);
    assert!(!failure_below(&io::Error::other("expected a value")).ends_early);
}

#[test]
fn a_key_is_found_however_its_first_character_is_escaped() {
    for text in ["/a-1", r"\/a-1", "%2Fa-1", r"\u002fa-1"] {
        assert!(find(text.as_bytes(), "/a-1").is_some(), "{text}");
    }
    assert!(find(br"\u002ea-1 %2Ea-1", "/a-1").is_none());
}

#[test]
fn keys_hash_by_their_text() {
    let hash = |text| fingerprint(IdempotencyKey::new(text));
    assert!(hash("a") == hash("a") && hash("a") != hash("b"));
}
