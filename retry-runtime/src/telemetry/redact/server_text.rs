//! Removes the text of a response from the errors that libraries make of it.
//!
//! It goes by their wording, since a transparent wrapper shows that and hides the type.

/// What comes before a server's own words, and what ends them. Without that they run to the end.
const QUOTES: [(&str, &[&str]); 8] = [
    ("invalid type: ", &[", expected "]),
    ("invalid value: ", &[", expected "]),
    ("unknown variant ", &[", expected ", ", there are no "]),
    ("unknown field ", &[", expected ", ", there are no "]),
    // A GOAWAY's debug data.
    (" (b\"", &["\")"]),
    ("message: \"", &["\", source: ", "\", details: ", "\", metadata: "]),
    ("HTTP status client error (", &[") for url ("]),
    ("HTTP status server error (", &[") for url ("]),
];
/// serde's complaints that hold only the program's own names, or that `remove` makes safe.
const PLAIN_COMPLAINTS: [&str; 11] = [
    "missing field",
    "duplicate field",
    "invalid length",
    "invalid type: ",
    "invalid value: ",
    "unknown variant ",
    "unknown field ",
    "EOF while parsing",
    "expected ",
    "trailing ",
    "data did not match",
];
const STATUS_DIGITS: usize = 3;

pub(super) fn remove(mut text: String) -> String {
    for (opening, endings) in QUOTES {
        let Some(found) = text.find(opening) else { continue };
        let mut start = found + opening.len();
        let is_status = opening.starts_with("HTTP");
        if is_status {
            start +=
                text[start..].bytes().take(STATUS_DIGITS).take_while(u8::is_ascii_digit).count();
        }
        // The last ending, since the server's words can hold one too.
        let end = endings.iter().filter_map(|ending| text[start..].rfind(ending)).max();
        let (end, closing) = match end {
            Some(end) => (start + end, ""),
            None if is_status => (text.len(), ")"),
            None => (text.len(), ""),
        };
        text.replace_range(start..end, if is_status { closing } else { "…" });
    }
    text
}

/// What can be shown of a parser's complaint, if `text` is one that may quote its input.
pub(super) fn of_parser(text: &str, is_unfinished: bool) -> Option<String> {
    let position = text.rfind(" at line ").map(|start| &text[start..]).filter(|position| {
        position
            .split([' '])
            .filter(|word| word.parse::<u64>().is_err())
            .eq(["", "at", "line", "column"])
    });
    let is_plain = PLAIN_COMPLAINTS.iter().any(|complaint| text.starts_with(complaint));
    (!is_plain && (position.is_some() || is_unfinished))
        .then(|| format!("invalid data{}", position.unwrap_or_default()))
}
