//! One call's writes. It alone tells whether the call may be repeated, and may have applied.
//!
//! A write counts as applied from the moment that it is entered, and only a refusal strikes it out.
//! So one that is cut, dropped or lost needs no care.

mod keys;
#[cfg(test)]
mod tests;

use crate::values::event::Unrepeatable;
use crate::values::failure::{Failure, is_refusal};
use keys::{Forms, UsedKeys};
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Past so many in one attempt, the older half can no longer be refused.
const MOST_ENTRIES: usize = 1024;

/// Names one write in every ledger that it is entered in.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct WriteId(NonZeroU32);

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub id: WriteId,
    /// The fingerprint of a key that a retry must use again.
    pub key: Option<u64>,
    /// Why it must not be made twice, if so.
    pub unrepeatable: Option<Unrepeatable>,
    pub request: Option<KeyedRequest>,
}

/// The fingerprints of a request that states a key.
#[derive(Clone, Copy)]
pub(crate) struct KeyedRequest {
    pub key: u64,
    pub content: u64,
}

/// Where `key_in` says that a call sends its key.
#[derive(Clone, Copy, PartialEq)]
pub enum KeyIn {
    /// A header, a parameter, a field, or the path segment before it.
    Field(&'static str),
    /// Anywhere in a body.
    Body,
    /// In what a transaction stores.
    Transaction,
}

/// It is boxed at its first use, so that a call which writes nothing stays small.
#[derive(Default)]
pub(crate) struct Ledger(Option<Box<Books>>);

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts")]
struct Books {
    /// A keyed call's key, and what the call is known as in the ledgers around it.
    key: Option<(Arc<str>, WriteId)>,
    key_in: &'static [KeyIn],
    /// The fingerprints of the random keys that the running attempt made, and a retry would make anew.
    random_keys: Vec<u64>,
    /// The writes of the running attempt that have not been refused.
    entries: Vec<Entry>,
    /// The running attempt's last request, if that was a write.
    last_write: Option<WriteId>,
    used_keys: UsedKeys,
    forms: Forms,
    unrepeatable: Option<Unrepeatable>,
    /// Whether it has a key, or was seen to write.
    is_writing: bool,
    has_unkeyed_write: bool,
    has_applied: bool,
    /// A keyed attempt writes. Until that write is seen, it is taken to be in code that isn't.
    assumes_write: bool,
    /// Whether a request may have arrived without our hearing back, and so may still be running.
    is_in_doubt: bool,
}

impl WriteId {
    pub fn new() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        Self(NonZeroU32::MIN | NEXT.fetch_add(2, Relaxed))
    }
}

impl Entry {
    pub fn of(id: WriteId) -> Self {
        Self { id, key: None, unrepeatable: None, request: None }
    }
}

impl KeyIn {
    pub(crate) fn name(self) -> Option<&'static str> {
        if let Self::Field(name) = self { Some(name) } else { None }
    }
}

impl Ledger {
    pub fn keyed(key: Arc<str>, key_in: &'static [KeyIn], call: WriteId) -> Self {
        Self(Some(Box::new(Books {
            unrepeatable: key.is_empty().then_some(Unrepeatable::UnstableKey),
            key: Some((key, call)),
            key_in,
            is_writing: true,
            ..Books::default()
        })))
    }

    /// Why the call must not be repeated, if so.
    pub fn unrepeatable(&self) -> Option<Unrepeatable> {
        let books = self.0.as_ref()?;
        let random_key = books.random_keys.first().map(|_| Unrepeatable::UnstableKey);
        books
            .unrepeatable
            .or_else(|| books.entries.iter().find_map(|entry| entry.unrepeatable))
            .or(random_key)
    }

    /// Whether a write may have been applied, or `None` if the call is not known to write at all.
    pub fn may_have_applied(&self) -> Option<bool> {
        let books = self.0.as_ref()?;
        let may_have_applied =
            books.has_applied || books.assumes_write || !books.entries.is_empty();
        (may_have_applied || books.is_writing).then_some(may_have_applied)
    }

    /// Whether it has a key, or was seen to write.
    pub fn is_writing(&self) -> bool {
        self.0.as_ref().is_some_and(|books| books.is_writing)
    }

    /// Whether a 409 may only mean that an earlier request with the same key is still running.
    pub fn expects_conflict(&self, is_enclosed_in_retry: bool) -> bool {
        let Some(books) = &self.0 else { return false };
        let is_keyed = books.key.is_some() || books.entries.iter().any(|entry| entry.key.is_some());
        is_keyed && (books.is_in_doubt || is_enclosed_in_retry)
    }

    /// Whether a keyed call has sent a write without a key.
    pub fn lacks_own_key(&self) -> bool {
        self.0.as_ref().is_some_and(|books| books.key.is_some() && books.has_unkeyed_write)
    }

    pub fn key_in(&self) -> &'static [KeyIn] {
        self.0.as_ref().map_or(&[], |books| books.key_in)
    }

    pub fn key(&self) -> Option<&Arc<str>> {
        self.0.as_ref()?.key.as_ref().map(|(key, _)| key)
    }

    /// What a keyed call is known as in the ledgers around it, if none of its writes was applied.
    pub fn refused_call(&self) -> Option<WriteId> {
        let &(_, call) = self.0.as_ref()?.key.as_ref()?;
        (self.may_have_applied() == Some(false)).then_some(call)
    }

    /// Whether `text` is the call's key, or was made from it by `part` or `uuid`.
    pub fn is_own_key(&self, text: &[u8]) -> bool {
        let is_key = self.key().is_some_and(|key| !key.is_empty() && key.as_bytes() == text);
        is_key || self.0.as_ref().is_some_and(|books| books.forms.is_own(text))
    }

    /// Whether a write with this key may be made. A retry must use the earlier keys before a new one.
    pub fn admits(&self, key: u64) -> bool {
        self.0.as_ref().is_none_or(|books| books.used_keys.admit(key))
    }

    /// Whether a different request of the running attempt had the same key.
    pub fn has_other_request(&self, request: KeyedRequest) -> bool {
        let mut others =
            self.0.iter().flat_map(|books| &books.entries).filter_map(|entry| entry.request);
        others.any(|other| other.key == request.key && other.content != request.content)
    }

    /// The keys that `text` may hold, for its redaction.
    pub fn secrets<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().flat_map(move |books| books.forms.secrets(text))
    }

    #[inline]
    pub fn begin_attempt(&mut self) {
        if let Some(books) = &mut self.0 {
            books.assumes_write = books.key.is_some();
        }
    }

    /// The write that the call's key is for has been seen, so no other is assumed.
    pub fn see_keyed_write(&mut self) {
        if let Some(books) = &mut self.0 {
            books.assumes_write = false;
        }
    }

    pub fn enter(&mut self, entry: Entry) {
        let books = self.books();
        books.is_writing = true;
        books.has_unkeyed_write |= entry.unrepeatable == Some(Unrepeatable::WriteWithoutKey);
        if books.entries.len() == MOST_ENTRIES {
            books.take_as_applied(MOST_ENTRIES / 2);
        }
        if let Some(key) = entry.key {
            books.used_keys.repeat(key);
        }
        books.entries.push(entry);
    }

    #[inline]
    pub fn set_last_write(&mut self, write: Option<WriteId>) {
        if let Some(books) = &mut self.0 {
            books.last_write = write;
        }
    }

    pub fn refuse(&mut self, write: WriteId) {
        let Some(books) = &mut self.0 else { return };
        if let Some(index) = books.entries.iter().rposition(|entry| entry.id == write) {
            let refused = books.entries.remove(index);
            books.random_keys.retain(|&key| Some(key) != refused.key);
        }
    }

    /// Something was sent that could write, and how it went can't be told.
    pub fn assume_applied(&mut self) {
        self.books().has_applied = true;
    }

    /// The first reason stays, since it is the cause of any other.
    pub fn forbid_repeat(&mut self, reason: Unrepeatable) {
        self.books().unrepeatable.get_or_insert(reason);
    }

    /// A random key forbids a repeat, unless its write is seen to be refused.
    pub fn add_random_key(&mut self, key: u64) {
        let books = self.books();
        if books.random_keys.len() < MOST_ENTRIES {
            books.random_keys.push(key);
        } else {
            self.forbid_repeat(Unrepeatable::UnstableKey);
        }
    }

    /// Notes that `part` or `uuid` made `form` from `key`.
    pub fn add_form(&mut self, key: &str, form: &str) {
        let is_own = self.is_own_key(key.as_bytes());
        self.books().forms.add(form, is_own);
    }

    /// Notes another call's key, which this call's errors may hold.
    pub fn add_secret(&mut self, secret: &str) {
        self.books().forms.add_secret(secret);
    }

    /// A retry would go on from here, so it need not use the keys so far again.
    pub fn note_progress(&mut self) {
        if let Some(books) = &mut self.0 {
            books.used_keys = UsedKeys::default();
            books.entries.iter_mut().for_each(|entry| entry.key = None);
        }
    }

    pub fn end_with_success(&mut self) {
        if let Some(books) = &mut self.0 {
            books.has_applied |= books.key.is_some();
        }
    }

    /// An error that states a refusal speaks for the last request if that was a write, which this then
    /// gives, or else for the write that was assumed.
    pub fn end_with_failure(&mut self, failure: &Failure) -> Option<WriteId> {
        let last_write = self.0.as_mut()?.last_write.take();
        let refused = last_write.filter(|_| failure.is_refused);
        if let Some(write) = refused {
            self.refuse(write);
        }
        let books = self.0.as_mut()?;
        let is_assumed = books.assumes_write && !(failure.is_refused && last_write.is_none());
        let is_declined = failure.status.is_some_and(is_refusal);
        books.has_applied |= is_assumed;
        books.is_in_doubt |= (is_assumed || !books.entries.is_empty()) && !is_declined;
        books.assumes_write = false;
        books.take_as_applied(books.entries.len());
        books.used_keys.owe_all();
        refused
    }

    fn books(&mut self) -> &mut Books {
        self.0.get_or_insert_default()
    }
}

impl Books {
    /// Closes the oldest entries, which can then no longer be refused.
    fn take_as_applied(&mut self, count: usize) {
        for entry in self.entries.drain(..count) {
            self.has_applied = true;
            self.unrepeatable = self.unrepeatable.or(entry.unrepeatable);
            if entry.key.is_some_and(|key| !self.used_keys.add(key)) {
                self.unrepeatable.get_or_insert(Unrepeatable::TooManyKeys);
            }
        }
    }
}
