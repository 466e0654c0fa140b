//! The ways to make a key that the running attempts must know of.

use crate::values::event::Unrepeatable;
use crate::values::key::{IdempotencyKey, random_bytes};
use std::fmt::Display;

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
        super::for_each(|frame| frame.ledger.forbid_repeat(Unrepeatable::UnstableKey));
        random_bytes().map_or_else(|| Self::new(""), Self::uuid_of)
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
        super::for_each(|frame| frame.ledger.add_form(self.as_str(), form.as_str()));
        form
    }
}
