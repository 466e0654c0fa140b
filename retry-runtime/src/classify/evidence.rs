//! What passes between a call and the classifiers beside the verdict itself.
//!
//! `Classify::classify` takes nothing but the error. The call's rules go in, and the facts of the
//! failure come out, through a thread-local, so they pass through any enum, `when` or hand-written
//! impl that delegates.

use crate::policy::Statuses;
use std::cell::RefCell;
use std::time::Duration;

/// What an error response's headers said, which `error_for_status()` throws away.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "reqwest"), expect(dead_code))]
pub(crate) struct Reply {
    pub status: u16,
    pub url: UrlId,
    pub retry_after: Option<Duration>,
    pub should_retry: Option<bool>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct UrlId {
    pub hash: u64,
    /// The URL's text moves from a response into its error, so this tells equal URLs apart.
    pub address: usize,
}

#[cfg_attr(not(feature = "reqwest"), expect(dead_code))]
pub(crate) struct Rules {
    pub statuses: Statuses,
    /// Whether an earlier request with the same key may still be running.
    pub conflict_is_transient: bool,
    /// The attempt's error responses, oldest first.
    pub replies: Vec<Reply>,
}

#[derive(Default, Clone, Copy)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts")]
pub(crate) struct Evidence {
    pub status: Option<u16>,
    pub url: Option<UrlId>,
    pub reply: Option<Reply>,
    /// False if only the user's own types were asked, which may stand for the last response.
    pub has_known_cause: bool,
    pub is_unclassified: bool,
    pub is_timeout: bool,
    /// The server said no, or was never asked.
    pub is_refusal: bool,
    pub holds_connection: bool,
}

thread_local! {
    static CURRENT: RefCell<Option<(Rules, Evidence)>> = const { RefCell::new(None) };
}

/// Runs `judge` under `rules`.
pub(crate) fn gather<V>(rules: Rules, judge: impl FnOnce() -> V) -> (V, Evidence) {
    struct Restore(Option<(Rules, Evidence)>);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0.take());
        }
    }
    let _restore = Restore(CURRENT.replace(Some((rules, Evidence::default()))));
    (judge(), with(|evidence| *evidence))
}

/// Outside `gather`, the default rules apply and the evidence is discarded.
pub(crate) fn with_rules<R>(use_both: impl FnOnce(&Rules, &mut Evidence) -> R) -> R {
    CURRENT.with_borrow_mut(|current| {
        if let Some((rules, evidence)) = current {
            return use_both(rules, evidence);
        }
        let statuses = Statuses::DEFAULT;
        let rules = Rules { statuses, conflict_is_transient: false, replies: Vec::new() };
        use_both(&rules, &mut Evidence::default())
    })
}

pub(crate) fn with<R>(note: impl FnOnce(&mut Evidence) -> R) -> R {
    with_rules(|_, evidence| note(evidence))
}

pub(crate) fn note_cause(is_timeout: bool) {
    with(|evidence| {
        evidence.has_known_cause = true;
        evidence.is_timeout = is_timeout;
    });
}
