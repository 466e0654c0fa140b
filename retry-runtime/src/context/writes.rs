//! Enters the writes that are seen in the ledgers around them, whichever client sends them.
//!
//! Each running attempt has a ledger, and so has each `report`, since a call may be dropped after it.

use super::{Context, Frame, scope};
use crate::engine::ledger::{Entry, KeyedRequest, Ledger, WriteId};
use crate::values::event::Unrepeatable;
use crate::values::{fingerprint, lock};

/// What a call says of the writes in it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Claim {
    Plain,
    /// It says why they are safe to repeat.
    Reasoned,
    /// It is a layer, which only passes one on, and repeats none that doesn't state a key.
    Layer,
    /// It is a layer whose `idempotent` says that this one is safe to repeat.
    ReasonedLayer,
}

/// A request that may change something.
pub(crate) struct Write<'a> {
    /// Whether a repeat would apply again, unless the server knows it by a key.
    pub needs_key: bool,
    /// The key that it states, as in an `Idempotency-Key` header.
    pub stated_key: Option<&'a [u8]>,
    /// Whether another key field holds the key of this ledger's call.
    pub holds_key: &'a dyn Fn(&Ledger) -> bool,
    /// Tells it from a different request.
    pub content: &'a dyn Fn() -> u64,
}

/// A write that is under way. Unless it is [refused](refuse), it counts as applied.
pub(crate) struct OpenWrite {
    pub id: WriteId,
    pub has_key: bool,
    /// Whether a different request had its key before, in this attempt.
    pub reuses_key: bool,
}

/// A retry was about to use a new key in place of an earlier one.
pub(crate) struct NewKey;

impl Frame {
    /// Whether the user's code runs in it, and not just a layer's one request.
    pub fn is_body(&self) -> bool {
        matches!(self.call.claim, Claim::Plain | Claim::Reasoned)
    }
}

impl Context {
    fn for_each_report(&self, mut change: impl FnMut(&mut Ledger)) {
        for report in self.scope().into_iter().flat_map(|scope| &scope.reports) {
            change(&mut lock(report).ledger);
        }
    }
}

/// Whether `#[observe(read_only)]` says that the running code's requests change nothing.
pub(crate) fn are_read_only() -> bool {
    scope::read(|scope| scope.is_read_only)
}

impl Write<'_> {
    /// Enters it, just before it is sent.
    pub fn begin(&self) -> Result<OpenWrite, NewKey> {
        super::with(|context| {
            let write = self.begin_in(context.frames())?;
            context.for_each_report(|ledger| ledger.enter(Entry::of(write.id)));
            Ok(write)
        })
    }

    fn begin_in(&self, frames: &mut [Frame]) -> Result<OpenWrite, NewKey> {
        let stated = self.stated_key;
        // A call's own key is the same in each of its attempts, and was checked when the call began.
        let is_foreign = |key: &&[u8]| !frames.iter().any(|frame| frame.ledger.is_own_key(key));
        let key = stated.filter(|_| self.needs_key).filter(is_foreign).map(fingerprint);
        if let Some(key) = key {
            admit(frames, key)?;
        }
        let mut has_key = stated.is_some();
        for frame in frames.iter_mut().filter(|frame| frame.ledger.key().is_some()) {
            if stated.is_some() || (self.holds_key)(&frame.ledger) {
                frame.ledger.see_keyed_write();
                has_key = true;
            }
        }

        let author = frames.iter().rfind(|frame| frame.is_body());
        let is_vouched_for = author.is_some_and(|frame| frame.call.claim == Claim::Reasoned);
        let is_idempotent = frames.iter().any(|frame| frame.call.claim == Claim::ReasonedLayer);
        let needs_key = self.needs_key && !is_idempotent;
        // Only a body sends several requests in one attempt, and the outermost sees them all.
        let outermost = frames.iter().find(|frame| frame.is_body());
        let request = outermost
            .and(stated)
            .map(|key| KeyedRequest { key: fingerprint(key), content: (self.content)() });
        let reuses_key = outermost
            .zip(request)
            .is_some_and(|(frame, request)| frame.ledger.has_other_request(request));
        let id = WriteId::new();
        for frame in frames.iter_mut() {
            let is_safe =
                if frame.is_body() { has_key || is_vouched_for } else { stated.is_some() };
            let unrepeatable = (needs_key && !is_safe).then_some(Unrepeatable::WriteWithoutKey);
            frame.ledger.enter(Entry { id, key, unrepeatable, request });
            frame.ledger.set_last_write(Some(id));
        }
        Ok(OpenWrite { id, has_key, reuses_key })
    }
}

/// Enters a keyed call as one write of those around it. One that can't be refused, should its key
/// change, must not be repeated at all.
pub(crate) fn begin_keyed_call(id: WriteId, key: &str, can_be_refused: bool) -> Result<(), NewKey> {
    super::with(|context| {
        let (frames, print) = (context.frames(), fingerprint(key.as_bytes()));
        let unrepeatable = if key.is_empty() {
            Some(Unrepeatable::UnstableKey)
        } else if can_be_refused {
            admit(frames, print)?;
            None
        } else {
            Some(Unrepeatable::UncheckedKey)
        };
        for frame in frames {
            frame.ledger.enter(Entry { id, key: Some(print), unrepeatable, request: None });
            if frame.ledger.is_own_key(key.as_bytes()) {
                frame.ledger.see_keyed_write();
            }
        }
        context.for_each_report(|ledger| ledger.enter(Entry::of(id)));
        Ok(())
    })
}

fn admit(frames: &mut [Frame], key: u64) -> Result<(), NewKey> {
    if frames.iter().all(|frame| frame.ledger.admits(key)) {
        return Ok(());
    }
    for frame in frames {
        frame.ledger.forbid_repeat(Unrepeatable::ChangedKey);
    }
    Err(NewKey)
}

/// Says that the server did none of the write's work.
pub(crate) fn refuse(write: WriteId) {
    super::with(|context| {
        context.frames().iter_mut().for_each(|frame| frame.ledger.refuse(write));
        context.for_each_report(|ledger| ledger.refuse(write));
    });
}

/// Notes something that can't be repeated, and that may be a write by a client which isn't seen.
pub(crate) fn forbid_repeat() {
    super::with(|context| {
        for frame in context.frames() {
            frame.ledger.forbid_repeat(Unrepeatable::NoRetry);
            frame.ledger.assume_applied();
        }
        if !context.frames().is_empty() {
            context.for_each_report(Ledger::assume_applied);
        }
    });
}
