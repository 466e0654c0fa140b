//! The writes that the running attempts are seen to send, whichever client sends them.

use super::keys;
use super::seen::MOST_NOTES;
use super::stack::{self, Claim, Frame};
use crate::values::fingerprint;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A request that may change something.
pub(crate) struct Write<'a> {
    /// Whether a repeat would apply again, unless the server knows it by a key.
    pub needs_key: bool,
    /// The key that it states, as in an `Idempotency-Key` header.
    pub stated_key: Option<&'a [u8]>,
    /// Whether it holds this text anywhere.
    pub carries: &'a dyn Fn(&str) -> bool,
    /// Tells it from a different request.
    pub content: &'a dyn Fn() -> u64,
}

/// A write that is under way. Unless it ends as refused, it counts as applied.
pub(crate) struct OpenWrite {
    id: u64,
    pub has_key: bool,
    /// Whether a different request had its key before, in this attempt.
    pub reuses_key: bool,
}

/// A retry was about to send a different key.
#[derive(Default)]
pub(crate) struct ChangedKey;

impl Write<'_> {
    /// Tells the running attempts, if there are any, just before the write is sent.
    pub fn begin(&self) -> Option<Result<OpenWrite, ChangedKey>> {
        stack::with_frames(|frames| {
            frames.last()?;
            let author = frames.iter().rfind(|frame| frame.is_body());
            let is_vouched_for = author.is_some_and(|frame| frame.claim == Claim::Reasoned);
            Some(self.begin_in(frames, self.needs_key && !is_vouched_for))
        })
    }

    fn begin_in(&self, frames: &mut [Frame], needs_key: bool) -> Result<OpenWrite, ChangedKey> {
        static IDS: AtomicU64 = AtomicU64::new(0);
        let own_keys = || frames.iter().flat_map(Frame::key_forms);
        let stated = self.stated_key.filter(|key| !key.is_empty());
        let has_key = stated.is_some() || own_keys().any(self.carries);
        // A call's own key is the same in each of its attempts, and was checked when the call began.
        let foreign = stated.filter(|&key| !own_keys().any(|own| own.as_bytes() == key));
        if let Some(key) = foreign.filter(|_| needs_key)
            && !keys::admit(frames, key)
        {
            return Err(ChangedKey);
        }
        // Only a body sends several requests in one attempt.
        let is_in_body = frames.iter().any(Frame::is_body);
        let sent = stated.filter(|_| is_in_body).map(|key| (fingerprint(key), (self.content)()));
        let id = IDS.fetch_add(1, Relaxed);
        let mut reuses_key = false;
        for frame in frames.iter_mut() {
            let lacks_key = if frame.is_body() {
                needs_key && !has_key
            } else {
                self.needs_key && stated.is_none()
            };
            frame.seen.saw_write = true;
            if frame.seen.notes().open_writes.len() == MOST_NOTES {
                frame.seen.close_writes();
            }
            let notes = frame.seen.notes();
            notes.open_writes.insert(id, lacks_key);
            if let Some((key, content)) = sent.filter(|_| notes.sent_keys.len() < MOST_NOTES) {
                reuses_key |= *notes.sent_keys.entry(key).or_insert(content) != content;
            }
        }
        Ok(OpenWrite { id, has_key, reuses_key })
    }
}

impl OpenWrite {
    pub fn end(self, is_refused: bool) {
        stack::for_each(|frame| {
            let lacks_key =
                frame.seen.notes.as_mut().and_then(|notes| notes.open_writes.remove(&self.id));
            if let Some(lacks_key) = lacks_key.filter(|_| !is_refused) {
                frame.seen.add_applied_write(lacks_key);
            }
        });
    }
}
