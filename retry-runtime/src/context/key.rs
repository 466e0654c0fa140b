//! Idempotency keys. The running attempts learn of those that are random, and of every form.

use crate::values::fingerprint;
use rand::TryRng;
use std::fmt::{self, Display, Write};
use std::sync::Arc;

/// What most servers accept.
const LONGEST_KEY: usize = 255;

/// The key that lets a server tell a retry from a new write.
///
/// With `key = ..`, the body sees one as `idempotency_key`. It goes straight into `.header(..)`,
/// `format!` and, with the `serde` feature, a JSON body.
///
/// ```
/// use retry_runtime::IdempotencyKey;
///
/// assert_eq!(IdempotencyKey::new("order-17").as_str(), "order-17");
/// assert_eq!(IdempotencyKey::new("订单 17"), IdempotencyKey::digest(&[&"订单 17"]));
/// ```
#[derive(Clone)]
pub struct IdempotencyKey {
    /// Shared with the ledger of its call.
    text: Arc<str>,
    /// What `text` is the digest of, so that it is kept out of the logs too.
    original: Option<Box<str>>,
}

impl IdempotencyKey {
    /// A key from a value that names the write, such as an order number.
    ///
    /// 1 to 255 visible ASCII characters are sent as they are, and any other text as its
    /// [`digest`](Self::digest). A call with an empty key runs once and is not retried.
    pub fn new(value: impl Display) -> Self {
        let text = text_of(&value).unwrap_or_default();
        if text.len() <= LONGEST_KEY && text.bytes().all(|byte| byte.is_ascii_graphic()) {
            Self::of(&text)
        } else {
            Self { text: Self::digest(&[&text]).text, original: Some(text.into()) }
        }
    }

    fn of(text: &str) -> Self {
        Self { text: text.into(), original: None }
    }

    /// A key from several fields, as 64 lowercase hex digits.
    ///
    /// It is the SHA-256 of the fields in order, each as its length in bytes (8 bytes, big-endian)
    /// and then its `Display` text in UTF-8. Servers store keys, so this format never changes.
    ///
    /// ```
    /// use retry_runtime::IdempotencyKey;
    ///
    /// let (user, cents) = ("ada", 1999);
    /// assert_eq!(
    ///     IdempotencyKey::digest(&[&user, &cents]).as_str(),
    ///     "b3f726c5faf65ae5e84e12bc271866e55895a7cd070f3e496c3458458060c3b0",
    /// );
    /// ```
    #[must_use]
    pub fn digest(fields: &[&dyn Display]) -> Self {
        Self::of(&Self::hash(fields).map(|digest| hex(&digest)).unwrap_or_default())
    }

    /// A new UUID v4 from the operating system, for a write that has no name of its own.
    ///
    /// A later attempt would make a different one, so no call that encloses this one retries,
    /// unless the write is refused. If the system has no random bytes, the key is empty.
    ///
    /// ```
    /// use retry_runtime::IdempotencyKey;
    ///
    /// assert_ne!(IdempotencyKey::random(), IdempotencyKey::random());
    /// ```
    #[must_use]
    pub fn random() -> Self {
        let key = random_bytes().map_or_else(|| Self::new(""), Self::uuid_of);
        super::for_each(|frame| frame.ledger.add_random_key(fingerprint(key.as_str().as_bytes())));
        key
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

    fn hash(fields: &[&dyn Display]) -> Option<[u8; 32]> {
        let mut hash = hmac_sha256::Hash::new();
        for field in fields {
            let text = text_of(field)?;
            hash.update((text.len() as u64).to_be_bytes());
            hash.update(text);
        }
        Some(hash.finalize())
    }

    /// A UUID v4.
    fn uuid_of(mut bytes: [u8; 16]) -> Self {
        // The version and the variant of RFC 9562.
        bytes[6] = bytes[6] & 0x0f | 0x40;
        bytes[8] = bytes[8] & 0x3f | 0x80;
        let mut text = hex(&bytes);
        for position in [8, 13, 18, 23] {
            text.insert(position, '-');
        }
        Self::of(&text)
    }

    /// The key as it is sent: unquoted, as Stripe and most servers expect.
    #[must_use]
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The key as a structured-field string, which is the IETF draft's form of the header.
    ///
    /// ```
    /// assert_eq!(retry_runtime::IdempotencyKey::new(17).quoted(), "\"17\"");
    /// ```
    #[must_use]
    pub fn quoted(&self) -> String {
        format!("\"{}\"", self.text.replace('\\', "\\\\").replace('"', "\\\""))
    }

    pub(crate) fn shared_text(&self) -> Arc<str> {
        Arc::clone(&self.text)
    }

    /// Every form in which an error's text may hold this key.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = &str> {
        self.original.as_deref().into_iter().chain([self.as_str()])
    }
}

/// From the operating system, since a generator in this process would be copied by `fork`.
pub(crate) fn random_bytes() -> Option<[u8; 16]> {
    let mut bytes = [0; 16];
    rand::rngs::SysRng.try_fill_bytes(&mut bytes).ok()?;
    Some(bytes)
}

/// `to_string`, without its panic when `Display` fails.
fn text_of(value: &dyn Display) -> Option<String> {
    let mut text = String::with_capacity(40);
    write!(text, "{value}").ok().map(|()| text)
}

fn hex(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(2 * bytes.len() + 4);
    let nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    text.extend(nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16)));
    text
}

impl PartialEq for IdempotencyKey {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for IdempotencyKey {}

impl std::hash::Hash for IdempotencyKey {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

impl Display for IdempotencyKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

/// Hides the key, since `#[instrument]` and `{:?}` would put it in a log.
impl fmt::Debug for IdempotencyKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IdempotencyKey").finish_non_exhaustive()
    }
}

impl AsRef<str> for IdempotencyKey {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for IdempotencyKey {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}
