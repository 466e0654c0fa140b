//! What one attempt has seen. Its call holds this between polls.

use crate::engine::Spent;
use crate::values::failure::{Failure, Origin};
use std::time::{Duration, Instant};

/// Keeps the memory of a body that handles failures in a loop bounded.
const MOST_NOTES: usize = 1024;

#[derive(Default)]
pub(crate) struct Seen {
    /// The server that last answered.
    pub origin: Option<Origin>,
    /// It made a write whose key a retry would not send again.
    pub is_unrepeatable: bool,
    /// A request succeeded, or its outcome is unknown.
    pub may_have_written: bool,
    pub notes: Option<Box<Notes>>,
}

/// What only some calls need, boxed to keep every future small.
#[derive(Default)]
pub(crate) struct Notes {
    /// The attempt's error responses, oldest first.
    pub responses: Vec<Failure>,
    /// How its last request or inner call went, if that failed.
    pub last: Option<Failure>,
    pub inner_failure: Option<InnerFailure>,
    /// The breaker whose probe it is.
    pub probe_of: Option<usize>,
    /// The keys of inner calls, which their errors may hold.
    pub secrets: Vec<String>,
    /// The text of the call's last failure.
    pub last_failure: Option<String>,
    /// How much `testing::skip_waits` has moved the call's start back.
    pub skipped: Duration,
}

/// An inner call that gave up or was dropped.
#[derive(Clone, Copy)]
pub(crate) struct InnerFailure {
    pub spent: Spent,
    pub at: Instant,
    /// The fingerprint of the URL that failed, and its status.
    pub request: Option<(u64, Option<u16>)>,
    /// False once the body has gone on to wait for something else.
    pub is_fresh: bool,
}

impl Seen {
    pub fn notes(&mut self) -> &mut Notes {
        self.notes.get_or_insert_default()
    }

    /// Notes how a request or an inner call failed.
    pub fn add_failure(&mut self, failure: Failure) {
        let notes = self.notes();
        if failure.status.is_some() && notes.responses.last() != Some(&failure) {
            push_bounded(&mut notes.responses, failure.clone());
        }
        notes.last = Some(failure);
    }

    pub fn add_success(&mut self) {
        if let Some(notes) = &mut self.notes {
            notes.last = None;
        }
    }

    /// Ends the attempt, and gives what the inner call spent if `failure` is that call's.
    pub fn finish(&mut self, failure: &Failure) -> Spent {
        let Some(notes) = &mut self.notes else { return Spent::default() };
        (notes.responses, notes.last, notes.probe_of) = (Vec::new(), None, None);
        let request = failure.url.map(|url| (url, failure.status));
        let inner = notes.inner_failure.take();
        let inner =
            inner.filter(|inner| inner.is_fresh || (request.is_some() && inner.request == request));
        inner.map(|inner| inner.spent).unwrap_or_default()
    }
}

impl Notes {
    pub fn add_secret(&mut self, secret: &str) {
        if !self.secrets.iter().any(|known| known == secret) {
            push_bounded(&mut self.secrets, secret.to_owned());
        }
    }

    pub fn add_inner_failure(&mut self, mut failure: InnerFailure) {
        if let Some(sibling) = self.inner_failure.filter(|sibling| sibling.is_fresh)
            && sibling.spent.retries > failure.spent.retries
        {
            failure.spent = sibling.spent;
        }
        self.inner_failure = Some(failure);
    }
}

fn push_bounded<T>(items: &mut Vec<T>, item: T) {
    if items.len() == MOST_NOTES {
        items.drain(..MOST_NOTES / 2);
    }
    items.push(item);
}
