//! Whether a request has a key. Only a key field counts, since an order's number is in every request
//! about that order.
//!
//! No body is parsed. In JSON, forms, XML and GraphQL alike, a value stands right after its name, with
//! only punctuation between.

use crate::engine::ledger::{KeyIn, Ledger};
use crate::values::key_text::{FORM_LENGTHS, strip, unescape};
use http::HeaderMap;
use std::borrow::Cow;

/// The key headers whose names don't say so.
const OTHER_HEADERS: [&str; 2] = ["paypal-request-id", "repeatability-request-id"];
/// The most punctuation between a name and its value, which may be indented.
const LONGEST_GAP: usize = 32;

/// The value of the key headers. Should there be several, a retry must repeat them all.
pub(crate) fn stated_key(headers: &HeaderMap) -> Option<Cow<'_, [u8]>> {
    let mut stated: Option<Cow<'_, [u8]>> = None;
    for (name, value) in headers {
        let (name, value) = (name.as_str(), unquoted(value.as_bytes()));
        if value.is_empty() || !(name.contains("idempoten") || OTHER_HEADERS.contains(&name)) {
            continue;
        }
        match &mut stated {
            Some(earlier) => earlier.to_mut().extend(value),
            None => stated = Some(value.into()),
        }
    }
    stated
}

fn unquoted(key: &[u8]) -> &[u8] {
    // A server sees no spaces around a header's value.
    let key = key.trim_ascii();
    key.strip_prefix(b"\"").and_then(|key| key.strip_suffix(b"\"")).unwrap_or(key)
}

/// The parts of a request that may hold the key of a call.
pub(super) struct Fields<'a> {
    pub headers: &'a HeaderMap,
    /// The path and the query.
    pub target: &'a str,
    /// `None` if it can't be inspected.
    pub body: Option<&'a [u8]>,
}

impl Fields<'_> {
    /// Whether a key field holds the key of the ledger's call, in any of its forms.
    pub fn hold_key(&self, ledger: &Ledger) -> bool {
        let places = ledger.key_in();
        if places.contains(&KeyIn::Body) && self.body.is_none_or(|body| !body.is_empty()) {
            return true;
        }
        let mut named = places.iter().filter_map(|place| place.name());
        let is_named = |word: &[u8]| {
            places.iter().any(|place| place.name().is_some_and(|name| name.as_bytes() == word))
        };
        let is_key_field = |word: &[u8]| is_named(word) || is_usual_name(word);
        let (path, query) = self.target.split_once('?').unwrap_or((self.target, ""));
        let is_key = |value: &[u8]| {
            // The quoted form escapes quotes and backslashes.
            ledger.is_own_key(value)
                || (!value.is_empty()
                    && ledger.key().and_then(|key| strip(value, key)) == Some(&[]))
        };
        let in_header = |name| {
            self.headers.get_all(name).iter().any(|value| is_key(unquoted(value.as_bytes())))
        };
        named.any(in_header)
            || has_field(path.as_bytes(), b"/", &is_named, ledger)
            || has_field(query.as_bytes(), b"=:", &is_key_field, ledger)
            || has_field(self.body.unwrap_or_default(), b"=:>", &is_key_field, ledger)
    }
}

fn is_usual_name(word: &[u8]) -> bool {
    const PART: &[u8] = b"idempoten";
    let letters = word.iter().filter(|byte| byte.is_ascii_alphabetic()).map(u8::to_ascii_lowercase);
    word.windows(PART.len()).any(|part| part.eq_ignore_ascii_case(PART))
        || letters.eq(*b"clienttoken")
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// The first character, which a form or a URL may have escaped, and what follows it.
fn next(text: &[u8]) -> Option<(u8, &[u8])> {
    if let [b'%', high, low, rest @ ..] = text {
        if let Some(byte) = unescape(*high, *low) {
            return Some((byte, rest));
        }
    }
    text.split_first().map(|(&byte, rest)| (byte, rest))
}

/// Whether a name for which `is_name` holds is followed by one of the `separators`, and then by the key.
fn has_field(
    mut text: &[u8],
    separators: &[u8],
    is_name: &dyn Fn(&[u8]) -> bool,
    ledger: &Ledger,
) -> bool {
    // A word that follows another is part of a sentence, and no name.
    let mut follows_word = false;
    loop {
        let (word, rest) = text.split_at(text.iter().take_while(|&&byte| is_in_word(byte)).count());
        if !word.is_empty() {
            if !follows_word && is_name(word) && value_is_key(rest, separators, ledger) {
                return true;
            }
            follows_word = true;
        }
        let Some((sign, rest)) = next(rest) else { return false };
        follows_word &= sign == b' ' || sign == b'+';
        text = rest;
    }
}

fn value_is_key(mut text: &[u8], separators: &[u8], ledger: &Ledger) -> bool {
    let mut is_separated = false;
    for _ in 0..LONGEST_GAP {
        // A key may start with punctuation too.
        if is_separated && starts_with_key(text, separators, ledger) {
            return true;
        }
        match next(text) {
            Some((sign, rest)) if !is_in_word(sign) && !b",&;}<".contains(&sign) => {
                is_separated |= separators.contains(&sign);
                text = rest;
            }
            _ => break,
        }
    }
    false
}

fn starts_with_key(text: &[u8], separators: &[u8], ledger: &Ledger) -> bool {
    let ends_value = |rest: &[u8]| {
        next(rest).is_none_or(|(sign, _)| {
            sign.is_ascii_whitespace() || b"\"'\\,&;)]}<".contains(&sign) || [sign] == separators
        })
    };
    let is_form = |&length: &usize| {
        text.split_at_checked(length)
            .is_some_and(|(form, rest)| ends_value(rest) && ledger.is_own_key(form))
    };
    let key = ledger.key().filter(|key| !key.is_empty());
    key.and_then(|key| strip(text, key)).is_some_and(ends_value) || FORM_LENGTHS.iter().any(is_form)
}
