//! Keys, as the running attempts know them: their forms, and that a retry must repeat them.

use super::stack::{self, Frame};
use crate::values::event::Unrepeatable;
use crate::values::fingerprint;
use crate::values::key::IdempotencyKey;
use rand::TryRng;
use std::fmt::Display;

/// The most keys that a call remembers. With more it can't check a retry, and so makes none.
const MOST_KEYS: usize = 65_536;

impl IdempotencyKey {
    /// A new UUID v4 from the operating system, for a write that has no name of its own.
    ///
    /// A later attempt would make a different one, so no call that encloses this one retries. If
    /// the system has no random bytes, the key is empty.
    ///
    /// ```
    /// use retry_runtime::IdempotencyKey;
    ///
    /// assert_ne!(IdempotencyKey::random(), IdempotencyKey::random());
    /// ```
    #[must_use]
    pub fn random() -> Self {
        stack::for_each(|frame| frame.seen.forbid_repeat(Unrepeatable::UnstableKey));
        let mut bytes = [0; 16];
        // A generator in this process would be copied by `fork`.
        rand::rngs::SysRng
            .try_fill_bytes(&mut bytes)
            .map_or_else(|_| Self::new(""), |()| Self::uuid_of(bytes))
    }

    /// The key for one of several writes in a body.
    ///
    /// It is the [`digest`](Self::digest) of this key's text and `name`, which never changes.
    ///
    /// ```
    /// use retry_runtime::IdempotencyKey;
    ///
    /// let refund = IdempotencyKey::new("order-17").part("refund");
    /// assert_eq!(refund, IdempotencyKey::digest(&[&"order-17", &"refund"]));
    /// ```
    #[must_use]
    pub fn part(&self, name: impl Display) -> Self {
        self.form(Self::digest(&[self, &name]))
    }

    /// This key in 36 characters, for servers that take a UUID or nothing longer.
    ///
    /// It is the first 16 bytes of the [`digest`](Self::digest) of this key's text, with the version
    /// and variant bits of a UUID v4, which every server accepts. This format never changes.
    ///
    /// ```
    /// use retry_runtime::IdempotencyKey;
    ///
    /// assert_eq!(IdempotencyKey::new("order-17").uuid().as_str().len(), 36);
    /// ```
    #[must_use]
    pub fn uuid(&self) -> Self {
        let digest = Self::hash(&[self]).unwrap_or_default();
        self.form(Self::uuid_of(std::array::from_fn(|index| digest[index])))
    }

    /// Lets the calls that have this key know `form` as one of its own.
    fn form(&self, form: Self) -> Self {
        if self.as_str().is_empty() {
            return self.clone();
        }
        stack::for_each(|frame| {
            if frame.key_forms().any(|known| known == self.as_str()) {
                let forms = &mut frame.seen.notes().key_forms;
                // Forms are mostly made just before they are sent.
                if forms.len() == super::seen::MOST_NOTES {
                    forms.retain(|known| known == self.as_str());
                }
                forms.insert(form.as_str().to_owned());
            }
        });
        form
    }
}

impl Frame {
    /// The call's key, in each form that it has been given.
    pub(super) fn key_forms(&self) -> impl Iterator<Item = &str> {
        let forms = self.seen.notes.iter().flat_map(|notes| &notes.key_forms).map(String::as_str);
        self.key.as_deref().filter(|key| !key.is_empty()).into_iter().chain(forms)
    }
}

/// Notes that a write with `key` is about to be made. False if a retry would make it in place of
/// one with another key, and then no attempt is repeated either.
pub(super) fn admit(frames: &mut [Frame], key: &[u8]) -> bool {
    let (id, mut reason) = (fingerprint(key), key.is_empty().then_some(Unrepeatable::UnstableKey));
    let mut notes = frames.iter().filter_map(|frame| frame.seen.notes.as_ref());
    let has_changed = notes.any(|notes| notes.owed_keys > 0 && !notes.used_keys.contains_key(&id));
    if has_changed {
        reason = Some(Unrepeatable::ChangedKey);
    }
    for frame in frames {
        let notes = frame.seen.notes();
        let is_full = notes.used_keys.len() == MOST_KEYS && !notes.used_keys.contains_key(&id);
        match reason.or(is_full.then_some(Unrepeatable::TooManyKeys)) {
            Some(reason) => frame.seen.forbid_repeat(reason),
            None => notes.owed_keys -= usize::from(notes.used_keys.insert(id, true) == Some(false)),
        }
    }
    !has_changed
}

/// The same for a keyed call. One that can't be refused later must not be repeated at all.
pub(crate) fn admit_call(key: &IdempotencyKey, can_be_refused: bool) -> bool {
    stack::with_frames(|frames| {
        for frame in frames.iter_mut().filter(|_| !can_be_refused) {
            frame.seen.forbid_repeat(Unrepeatable::UncheckedKey);
        }
        (!frames.is_empty()).then(|| admit(frames, key.as_str().as_bytes()))
    })
    .unwrap_or(true)
}
