//! A key as it stands in other text, where a URL or a quoted string may have escaped it.

/// Of what `part` and `uuid` make.
pub(crate) const FORM_LENGTHS: [usize; 2] = [64, 36];
/// A key of this many bytes is in no text by accident.
const DISTINCT_KEY: usize = 8;

/// Where `text` first holds `key`, as it is or as a URL or a quoted string would.
pub(crate) fn find(text: &[u8], key: &str) -> Option<std::ops::Range<usize>> {
    let first = *key.as_bytes().first()?;
    let is_word = |index: Option<usize>| {
        index.and_then(|index| text.get(index)).is_some_and(u8::is_ascii_alphanumeric)
    };
    let starts = text
        .iter()
        .enumerate()
        .filter(|&(_, &byte)| byte == first || byte == b'%' || byte == b'\\');
    starts
        .filter_map(|(start, _)| Some(start..text.len() - strip(&text[start..], key)?.len()))
        .find(|found| {
            // The key 50 is not in a 503, but it is in `%2250%22`.
            let follows_escape =
                found.start.checked_sub(3).is_some_and(|index| text[index] == b'%');
            key.len() >= DISTINCT_KEY
                || !((is_word(found.start.checked_sub(1)) && !follows_escape)
                    || is_word(Some(found.end)))
        })
}

/// What follows `key` at the start of `text`, where its bytes may be escaped.
pub(crate) fn strip<'a>(text: &'a [u8], key: &str) -> Option<&'a [u8]> {
    key.bytes().try_fold(text, |rest, byte| {
        let encodes = |high, low| unescape(high, low) == Some(byte);
        match *rest {
            [b'%', high, low, ..] if encodes(high, low) => Some(&rest[3..]),
            [b'\\', b'u', b'0', b'0', high, low, ..] if encodes(high, low) => Some(&rest[6..]),
            [b'\\', escaped, ..] if escaped == byte && b"\"\\/".contains(&byte) => Some(&rest[2..]),
            [plain, ..] if plain == byte => Some(&rest[1..]),
            _ => None,
        }
    })
}

/// The byte that two hex digits stand for.
pub(crate) fn unescape(high: u8, low: u8) -> Option<u8> {
    let digit = |digit: u8| char::from(digit).to_digit(16);
    (digit(high)? * 16 + digit(low)?).try_into().ok()
}
