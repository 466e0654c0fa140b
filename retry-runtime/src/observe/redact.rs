//! Turns an error into one bounded line of text without secrets.

use crate::values::causes;
use std::error::Error;
use std::fmt::{self, Display, Write};

/// The most text that is kept, in bytes.
const LONGEST: usize = 1024;
/// The most text that is read. It is more, since long queries shrink to nothing.
const LONGEST_RAW: usize = 16 * LONGEST;

/// A key of this many bytes is in no text by accident.
const DISTINCT_KEY: usize = 8;

/// Collects the raw text of an error.
#[derive(Default)]
pub struct Text {
    raw: String,
    is_cut: bool,
}

impl Write for Text {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fitting = prefix(text, LONGEST_RAW - self.raw.len());
        if !self.is_cut {
            self.raw.push_str(fitting);
        }
        self.is_cut |= fitting.len() < text.len();
        // An error here would make some `Display` impls panic, so the rest is only ignored.
        Ok(())
    }
}

impl Text {
    pub(crate) fn push(&mut self, text: &dyn Display) {
        // A `Display` that fails leaves what it wrote until then.
        let _ = write!(self, "{text}");
    }

    /// The error, and each cause that it doesn't already quote.
    pub(crate) fn push_error(&mut self, error: &dyn Error) {
        self.push(&error);
        for cause in error.source().into_iter().flat_map(causes::chain) {
            let before = self.raw.len();
            self.push(&format_args!(": {cause}"));
            let (earlier, added) = self.raw.split_at(before);
            if earlier.contains(added.trim_start_matches(": ")) {
                self.raw.truncate(before);
            }
        }
    }

    /// Only the name that a `Debug` form starts with, since its fields may be arguments.
    pub(crate) fn push_name(&mut self, error: &dyn fmt::Debug) {
        self.push(&format_args!("{error:?}"));
        let end = self.raw.find(|c: char| !c.is_alphanumeric() && c != '_');
        self.raw.truncate(end.unwrap_or(self.raw.len()));
    }

    pub(crate) fn finish<'a>(self, secrets: impl Iterator<Item = &'a str>) -> String {
        let without_keys = secrets.fold(self.raw, |text, secret| mask(&text, secret));
        let masked = mask_url_fields(without_keys);
        let mut line = String::with_capacity(masked.len().min(LONGEST));
        let mut words = masked.split_inclusive(char::is_whitespace).peekable();
        while let Some(word) = words.next().filter(|_| line.len() <= LONGEST) {
            let is_unfinished = self.is_cut && words.peek().is_none();
            push_word(&mut line, word, is_unfinished);
        }
        if line.len() > LONGEST || self.is_cut {
            line.truncate(prefix(&line, LONGEST - '…'.len_utf8()).len());
            line.push('…');
        }
        line
    }
}

pub(super) fn prefix(text: &str, bytes: usize) -> &str {
    (0..=bytes.min(text.len())).rev().find_map(|end| text.get(..end)).unwrap_or_default()
}

/// Replaces `secret` as it is written, and as a URL or a quoted string would hold it.
fn mask(text: &str, secret: &str) -> String {
    let is_word = |c: char| c.is_ascii_alphanumeric();
    let mut masked = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        // The key 50 must not turn a 503 into nonsense.
        let stands_alone = |after: &str| {
            secret.len() >= DISTINCT_KEY
                || !(masked.ends_with(is_word) || after.starts_with(is_word))
        };
        if let Some(after) = strip_secret(rest, secret).filter(|after| stands_alone(after)) {
            masked.push_str("[key]");
            rest = after;
        } else {
            masked.push(first);
            rest = &rest[first.len_utf8()..];
        }
    }
    masked
}

/// What follows `secret` at the start of `text`, where its bytes may be escaped.
fn strip_secret<'a>(text: &'a str, secret: &str) -> Option<&'a str> {
    let mut rest = text.as_bytes();
    for byte in secret.bytes() {
        let digit = |digit: u8| char::from(digit).to_digit(16);
        let encodes = |high, low| Some(digit(high)? * 16 + digit(low)? == u32::from(byte));
        rest = match *rest {
            [b'%', high, low, ..] if encodes(high, low) == Some(true) => &rest[3..],
            [b'\\', escaped, ..] if escaped == byte && b"\"\\/".contains(&byte) => &rest[2..],
            [plain, ..] if plain == byte => &rest[1..],
            _ => return None,
        };
    }
    text.get(text.len() - rest.len()..).filter(|after| after.len() < text.len())
}

/// Empties the secret fields of a `Url` that was printed with `{:?}`.
fn mask_url_fields(mut text: String) -> String {
    if !text.contains("Url {") {
        return text;
    }
    for field in ["username: \"", "password: Some(\"", "query: Some(\"", "fragment: Some(\""] {
        let mut parts = text.split(field);
        let mut masked = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            masked.push_str(field);
            masked.push_str(part.find('"').map_or("", |end| &part[end..]));
        }
        text = masked;
    }
    text
}

/// Appends one word, without the user info, query and fragment of any URL in it.
fn push_word(line: &mut String, word: &str, is_unfinished: bool) {
    let content = word.trim_end_matches(|c: char| c.is_whitespace() || ")]}>\"',:;.".contains(c));
    let mut rest = content;
    let mut is_url = false;
    while let Some(start) =
        authority_start(rest).filter(|&start| query_start(&rest[..start], is_url).is_none())
    {
        push_escaped(line, &rest[..start]);
        rest = without_user_info(&rest[start..]);
        is_url = true;
        // The `@` that would mark this as a password may be in the part that was not read.
        if is_unfinished && !rest.contains('/') {
            return;
        }
    }
    push_escaped(line, &rest[..query_start(rest, is_url).unwrap_or(rest.len())]);
    push_escaped(line, &word[content.len()..]);
}

/// Just after the first `://`, which JSON may write as `:\/\/`.
fn authority_start(word: &str) -> Option<usize> {
    word.match_indices(':').find_map(|(colon, _)| {
        let separator =
            ["://", ":\\/\\/"].into_iter().find(|form| word[colon..].starts_with(form))?;
        Some(colon + separator.len())
    })
}

fn without_user_info(url: &str) -> &str {
    let authority = url.split(['/', '?', '#']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    let port = host.rsplit(']').next().and_then(|host| host.split_once(':')).map(|(_, port)| port);
    // What looks like a bad port is a password with an unescaped `/`, `?` or `#`.
    let is_broken = port.is_some_and(|port| port.trim_end_matches('\\').parse::<u16>().is_err());
    let user_info = if is_broken { url } else { authority };
    user_info.rfind('@').map_or(url, |at| &url[at + 1..])
}

/// Where a query or fragment starts, also in a bare path or in the rest of a query with spaces.
fn query_start(word: &str, is_url: bool) -> Option<usize> {
    let last_equals = word.rfind('=').unwrap_or(0);
    let first_slash = word.find('/').unwrap_or(word.len());
    word.match_indices(['?', '#', '&']).find_map(|(index, sign)| {
        let ends_path = sign != "&" && (is_url || first_slash < index);
        (ends_path || index < last_equals).then_some(index)
    })
}

pub(super) fn push_escaped(line: &mut String, text: &str) {
    for character in text.chars() {
        // Line and paragraph separators, and the controls that reorder text.
        let misleads = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || misleads {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
}
