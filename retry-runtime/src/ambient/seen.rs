//! What one attempt has seen. Its call holds this between polls.

use crate::engine::Spent;
use crate::values::event::Unrepeatable;
use crate::values::failure::{Failure, Origin};
use crate::values::rare::Rare;
use foldhash::{HashMap, HashSet};
use std::time::{Duration, Instant};

/// Keeps the memory of a body that loops bounded.
pub(super) const MOST_NOTES: usize = 1024;

#[derive(Default)]
pub(crate) struct Seen {
    pub notes: Rare<Notes>,
    /// The server that it last dealt with.
    pub origin: Option<Origin>,
    pub unrepeatable: Option<Unrepeatable>,
    /// Whether its last response, if that succeeded, said where its body ends.
    pub body_has_length: Option<bool>,
    /// Whether it was seen to send a write, whatever came of that.
    pub saw_write: bool,
    /// Whether any attempt of the call sent something that could write, and was not refused.
    pub may_have_written: bool,
}

/// What only some calls need, boxed to keep every future small.
#[derive(Default)]
pub(crate) struct Notes {
    /// The attempt's error responses, oldest first.
    pub responses: Vec<Failure>,
    /// How its last request or inner call went, if that failed.
    pub last: Option<Failure>,
    pub inner_failure: Option<InnerFailure>,
    /// Writes that have had no answer, each with whether it lacks a key.
    pub open_writes: HashMap<u64, bool>,
    /// The fingerprints of the keys that it sent, and of the request that each went with.
    pub sent_keys: HashMap<u64, u64>,
    /// When `progress()` was last called, if the call has not yet acted on it.
    pub progressed: Option<Instant>,
    /// The breaker whose probe it is.
    pub probe_of: Option<usize>,

    /// The keys that any attempt used, each with whether this one has too, and how many it has not.
    pub used_keys: HashMap<u64, bool>,
    pub owed_keys: usize,
    /// What `part` and `uuid` made of the call's key.
    pub key_forms: HashSet<String>,
    /// Other keys that its errors may hold.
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

    /// The first reason stays, since it is the cause of any other.
    pub fn forbid_repeat(&mut self, reason: Unrepeatable) {
        self.unrepeatable.get_or_insert(reason);
    }

    /// Notes how a request or an inner call failed.
    pub fn add_failure(&mut self, failure: Failure) {
        self.body_has_length = None;
        let notes = self.notes();
        if failure.status.is_some() && notes.responses.last() != Some(&failure) {
            push_bounded(&mut notes.responses, failure.clone());
        }
        notes.last = Some(failure);
    }

    pub fn add_success(&mut self) {
        if let Some(notes) = &mut *self.notes {
            notes.last = None;
        }
    }

    pub fn add_applied_write(&mut self, lacks_key: bool) {
        self.may_have_written = true;
        if lacks_key {
            self.forbid_repeat(Unrepeatable::WriteWithoutKey);
        }
    }

    /// Takes every write that has had no answer as applied.
    pub fn close_writes(&mut self) {
        let open = self.notes.as_mut().map(|notes| std::mem::take(&mut notes.open_writes));
        open.into_iter().flatten().for_each(|(_, lacks_key)| self.add_applied_write(lacks_key));
    }

    /// Ends the attempt, and gives what the inner call spent if `failure` is that call's.
    pub fn finish(&mut self, failure: &Failure) -> Spent {
        self.body_has_length = None;
        let Some(notes) = &mut *self.notes else { return Spent::default() };
        (notes.responses, notes.sent_keys, notes.last, notes.probe_of) = Default::default();
        notes.used_keys.values_mut().for_each(|is_repeated| *is_repeated = false);
        notes.owed_keys = notes.used_keys.len();
        let request = failure.url.map(|url| (url, failure.status));
        let is_its = |inner: &InnerFailure| {
            inner.is_fresh || (request.is_some() && inner.request == request)
        };
        notes.inner_failure.take().filter(is_its).map(|inner| inner.spent).unwrap_or_default()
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
