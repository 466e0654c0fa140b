//! The keys that a call has met. Most are kept as fingerprints, so that many stay small.

use crate::values::fingerprint;
use crate::values::key_text::FORM_LENGTHS;

/// Fingerprints are seeded already, so an empty map need not draw a seed.
type ByFingerprint = std::collections::HashMap<u64, bool, foldhash::fast::FixedState>;

/// The most keys that a call remembers. With more it can't check a retry, and so makes none.
const MOST_KEYS: usize = 65_536;
const MOST_SECRETS: usize = 1024;

/// The keys of the writes that may have been applied.
#[derive(Default)]
pub(super) struct UsedKeys {
    /// Each with whether the running attempt has used it too.
    keys: ByFingerprint,
    /// How many it has not.
    owed: usize,
}

impl UsedKeys {
    pub fn admit(&self, key: u64) -> bool {
        self.owed == 0 || self.keys.contains_key(&key)
    }

    pub fn repeat(&mut self, key: u64) {
        if let Some(is_repeated @ false) = self.keys.get_mut(&key) {
            *is_repeated = true;
            self.owed -= 1;
        }
    }

    /// False if there is no room for it.
    pub fn add(&mut self, key: u64) -> bool {
        if self.keys.len() < MOST_KEYS {
            self.keys.entry(key).or_insert(true);
        }
        self.keys.contains_key(&key)
    }

    pub fn owe_all(&mut self) {
        self.keys.values_mut().for_each(|is_repeated| *is_repeated = false);
        self.owed = self.keys.len();
    }
}

/// What `part` and `uuid` have made, and the keys of inner calls.
#[derive(Default)]
pub(super) struct Forms {
    /// Each with whether it is of the call's own key.
    made: ByFingerprint,
    secrets: Vec<String>,
}

impl Forms {
    pub fn add(&mut self, form: &str, is_own: bool) {
        // Forms are mostly made just before they are sent, and to forget one only stops a retry.
        if self.made.len() == MOST_KEYS {
            self.made.clear();
        }
        *self.made.entry(fingerprint(form.as_bytes())).or_default() |= is_own;
    }

    pub fn is_own(&self, text: &[u8]) -> bool {
        self.made.get(&fingerprint(text)) == Some(&true)
    }

    pub fn add_secret(&mut self, secret: &str) {
        if self.secrets.len() == MOST_SECRETS {
            self.secrets.drain(..MOST_SECRETS / 2);
        }
        if !self.secrets.iter().any(|known| known == secret) {
            self.secrets.push(secret.to_owned());
        }
    }

    pub fn secrets<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        let searched = if self.made.is_empty() { 0 } else { text.len() };
        let spans =
            (0..searched).flat_map(|start| FORM_LENGTHS.map(|length| start..start + length));
        let forms = spans
            .filter_map(|span| text.get(span))
            .filter(|form| self.made.contains_key(&fingerprint(form.as_bytes())));
        self.secrets.iter().map(String::as_str).chain(forms)
    }
}
