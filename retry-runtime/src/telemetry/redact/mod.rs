//! Turns an error into one bounded line of text without secrets.

mod server_text;
mod urls;

use crate::values::{causes, key_text};
use std::error::Error;
use std::fmt::{self, Display, Write};

/// The most text that is kept, in bytes.
const LONGEST: usize = 1024;
/// The most text that is read. It is more, since long queries shrink to nothing.
const LONGEST_RAW: usize = 16 * LONGEST;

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
        let mut innermost = 0..self.raw.len();
        for cause in error.source().into_iter().flat_map(causes::chain) {
            let before = self.raw.len();
            self.push(&format_args!(": {cause}"));
            let (earlier, added) = self.raw.split_at(before);
            let added = added.trim_start_matches(": ");
            let start = earlier.rfind(added);
            innermost = start.map_or(self.raw.len() - added.len()..self.raw.len(), |start| {
                start..start + added.len()
            });
            if start.is_some() {
                self.raw.truncate(before);
            }
        }
        let was_decoding = self.raw[..innermost.start].ends_with("error decoding response body: ");
        let is_unfinished = self.is_cut && was_decoding;
        if let Some(safe) = server_text::of_parser(&self.raw[innermost.clone()], is_unfinished) {
            self.raw.replace_range(innermost, &safe);
        }
    }

    /// Only the name that a `Debug` form starts with, since its fields may be arguments.
    pub(crate) fn push_name(&mut self, error: &dyn fmt::Debug) {
        self.push(&format_args!("{error:?}"));
        let end = self.raw.find(|c: char| !c.is_alphanumeric() && c != '_');
        self.raw.truncate(end.unwrap_or(self.raw.len()));
    }

    pub(crate) fn raw(&self) -> &str {
        &self.raw
    }

    pub(crate) fn finish<'a>(&self, secrets: impl Iterator<Item = &'a str>) -> String {
        let without_keys = secrets.fold(self.raw.clone(), |text, secret| mask(&text, secret));
        let masked = urls::shorten(&server_text::remove(without_keys), self.is_cut);
        let mut line = String::with_capacity(masked.len().min(LONGEST));
        push_escaped(&mut line, prefix(&masked, LONGEST + 1));
        if line.len() > LONGEST || masked.len() > LONGEST || self.is_cut {
            line.truncate(prefix(&line, LONGEST - '…'.len_utf8()).len());
            line.push('…');
        }
        line
    }
}

/// A name that was made at run time, as one line of at most `bytes` before its escapes.
pub(super) fn name(text: &str, bytes: usize) -> String {
    let (mut line, read) = (String::new(), prefix(text, LONGEST_RAW));
    push_escaped(&mut line, prefix(&urls::shorten(read, read.len() < text.len()), bytes));
    line
}

fn prefix(text: &str, bytes: usize) -> &str {
    (0..=bytes.min(text.len())).rev().find_map(|end| text.get(..end)).unwrap_or_default()
}

/// Replaces `secret` as it is written, and as a URL or a quoted string would hold it.
fn mask(mut text: &str, secret: &str) -> String {
    let mut masked = String::with_capacity(text.len());
    while let Some((before, after)) = key_text::find(text.as_bytes(), secret)
        .and_then(|found| text.get(..found.start).zip(text.get(found.end..)))
    {
        masked.extend([before, "[key]"]);
        text = after;
    }
    masked + text
}

fn push_escaped(line: &mut String, text: &str) {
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
