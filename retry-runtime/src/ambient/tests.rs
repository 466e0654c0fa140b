//! What an attempt notes, where a call would show it only roundabout.

use super::judge::Hearing;
use super::seen::{InnerFailure, MOST_NOTES, Seen};
use super::stack::{self, Entered};
use super::writes::{ChangedKey, OpenWrite, Write};
use crate::engine::Spent;
use crate::values::failure::{Failure, Verdict};
use crate::values::key::IdempotencyKey;
use crate::values::policy::Statuses;
use std::time::{Duration, Instant};

const KEY: &str = "order-17";

fn in_keyed_attempt<R>(seen: &mut Seen, body: impl FnOnce() -> R) -> R {
    let _entered = Entered::new(seen, |frame| frame.key = Some(KEY.into()));
    body()
}

fn post(key: Option<&str>) -> Result<OpenWrite, ChangedKey> {
    let stated_key = key.map(str::as_bytes);
    Write { needs_key: true, stated_key, carries: &|_| false, content: &|| 0 }.begin().unwrap()
}

#[test]
fn a_keyed_call_must_repeat_its_other_keys_too() {
    let mut seen = Seen::default();
    assert!(in_keyed_attempt(&mut seen, || post(Some("first")).is_ok()));
    seen.finish(&Failure::default());
    assert!(
        in_keyed_attempt(&mut seen, || post(Some(KEY)).is_ok() && post(Some("second")).is_err())
    );
}

#[test]
fn writes_that_overlap_can_each_be_refused() {
    let mut seen = Seen::default();
    in_keyed_attempt(&mut seen, || {
        [post(None), post(None)].into_iter().flatten().for_each(|write| write.end(true));
    });
    assert!(!seen.may_have_written && seen.unrepeatable.is_none());
}

#[test]
fn a_body_that_loops_leaves_bounded_notes_and_knows_its_latest_keys() {
    let (mut seen, key) = (Seen::default(), IdempotencyKey::new(KEY));
    in_keyed_attempt(&mut seen, || {
        let knows = |form: &IdempotencyKey| {
            stack::any(|frame| frame.key_forms().any(|known| known == form.as_str()))
        };
        let (batch, other) = (key.part("batch"), key.part("other"));
        assert!(knows(&batch) && knows(&other));
        for number in 0..3 * MOST_NOTES {
            let part = batch.part(number);
            assert!(knows(&part) && post(Some(part.as_str())).is_ok());
        }
    });
    let notes = seen.notes();
    let sizes = [notes.key_forms.len(), notes.open_writes.len(), notes.sent_keys.len()];
    assert!(sizes.iter().all(|&size| size <= MOST_NOTES), "{sizes:?}");
}

#[test]
fn a_response_is_noted_once_however_often_it_is_looked_at() {
    let (mut seen, response) = (Seen::default(), Failure::default().with_status(503));
    for failure in [response.clone(), response, Failure::new(true)] {
        seen.add_failure(failure);
    }
    assert_eq!(seen.notes().responses.len(), 1);
}

#[test]
fn of_siblings_that_fail_the_one_that_spent_most_counts_or_else_the_last() {
    for (retries, were_withheld) in [(1, true), (2, false)] {
        let mut seen = Seen::default();
        for spent in
            [Spent { retries: 2, were_withheld: true }, Spent { retries, were_withheld: false }]
        {
            let failure = InnerFailure { spent, at: Instant::now(), request: None, is_fresh: true };
            seen.notes().add_inner_failure(failure);
        }
        let spent = seen.finish(&Failure::default());
        assert_eq!((spent.retries, spent.were_withheld), (2, were_withheld));
    }
}

fn judge(ask: impl Fn() -> Failure) -> Failure {
    Hearing::new(Statuses::DEFAULT, true).judge(&|| (ask(), None))
}

#[test]
fn a_delegated_verdict_brings_its_facts_and_the_calls_rules_end_with_the_hearing() {
    let response = || Failure { is_response: true, ..Failure::default().with_status(409) };
    let judged = judge(|| response().classify_now().into());
    assert_eq!(judged, response().with_verdict(Verdict::Transient));
    assert_eq!(response().classify_now(), Verdict::Permanent);
}

#[test]
fn a_wait_without_a_status_is_throttling() {
    let after = |seconds| Failure::new(Verdict::After(Duration::from_secs(seconds)));
    assert!(judge(|| after(1)).is_throttled && judge(|| after(1).with_status(429)).is_throttled);
    assert!(!judge(|| after(0)).is_throttled && !judge(|| after(1).with_status(503)).is_throttled);
}
