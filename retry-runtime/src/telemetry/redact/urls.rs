//! Cuts each URL in a text down to its scheme, host and port.

/// JSON may escape the slashes.
const SEPARATORS: [&str; 2] = ["://", ":\\/\\/"];
/// What may follow a URL in a sentence.
const CLOSERS: [char; 10] = [')', ']', '}', '>', '"', '\'', ',', ':', ';', '.'];

/// `is_cut` says that the end of the text is missing.
pub(super) fn shorten(text: &str, is_cut: bool) -> String {
    let text = mask_debug_fields(text);
    let (mut short, mut rest) = (String::with_capacity(text.len()), text.as_str());
    while let Some(start) = authority_start(rest) {
        let word = rest[..start]
            .rfind(char::is_whitespace)
            .map_or(0, |space| space + rest[space..].chars().next().map_or(1, char::len_utf8));
        push_without_queries(&mut short, &rest[..word]);
        short.push_str(&rest[word..start]);
        let (host, after) = split_host(&rest[start..]);
        // The `@` that would mark this as a password may be in the part that was not read.
        if !(is_cut && after.is_empty() && host.contains(':') && !rest[start..].contains('/')) {
            short.push_str(host);
        }
        rest = after;
    }
    push_without_queries(&mut short, rest);
    short
}

fn authority_start(text: &str) -> Option<usize> {
    text.match_indices(':').find_map(|(colon, _)| {
        Some(
            colon
                + SEPARATORS
                    .into_iter()
                    .find(|separator| text[colon..].starts_with(separator))?
                    .len(),
        )
    })
}

/// The host and port that `text` starts with, and what follows their URL.
fn split_host(text: &str) -> (&str, &str) {
    let word_end =
        |from: usize| text[from..].find(char::is_whitespace).map_or(text.len(), |end| from + end);
    let authority = |from: usize| {
        text[from..word_end(from)].split(['/', '\\', '?', '#']).next().unwrap_or_default()
    };
    let first = authority(0);
    let has_colon = first.rsplit(']').next().is_some_and(|host| host.contains(':'));
    // A password may hold anything, even spaces, so what follows a colon may be one.
    let reach = if has_colon {
        text.find(['\n', '('])
            .into_iter()
            .chain(authority_start(text))
            .min()
            .unwrap_or(text.len())
            .max(word_end(0))
    } else {
        first.len()
    };
    let Some(at) = text[..reach].rfind('@') else { return end_of_url(first, text, word_end(0)) };
    let port = first.rsplit(':').next().unwrap_or_default().trim_end_matches(CLOSERS);
    // After what may be a port, the `@` may as well be in a path. Then neither side is safe to show.
    let is_ambiguous = at >= first.len() && port.parse::<u16>().is_ok();
    end_of_url(if is_ambiguous { "…" } else { authority(at + 1) }, text, word_end(at))
}

fn end_of_url<'a>(host: &'a str, text: &'a str, word_end: usize) -> (&'a str, &'a str) {
    let is_closer = |character| CLOSERS.contains(&character);
    let url = text[..word_end].trim_end_matches(is_closer);
    // The bracket of an IPv6 address is its own.
    let bracket = host.find(']').filter(|_| host.starts_with('['));
    if let Some(end) = bracket.filter(|&end| host.trim_end_matches(is_closer).len() <= end) {
        let after = &text[url.len()..];
        return (
            &host[..=end],
            if url.ends_with(&host[..end]) {
                after.strip_prefix(']').unwrap_or(after)
            } else {
                after
            },
        );
    }
    (host.trim_end_matches(is_closer), &text[url.len()..])
}

/// Empties the secret fields of a `Url` that was printed with `{:?}`.
fn mask_debug_fields(text: &str) -> String {
    let mut text = text.to_owned();
    let fields =
        ["username: \"", "password: Some(\"", "path: \"", "query: Some(\"", "fragment: Some(\""];
    for field in fields.into_iter().filter({
        let has_url = text.contains("Url {");
        move |_| has_url
    }) {
        let mut parts = text.split(field);
        let mut masked = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            masked.extend([field, part.find('"').map_or("", |end| &part[end..])]);
        }
        text = masked;
    }
    text
}

/// Appends text that has no URL, without the query of a bare path or the rest of one with spaces.
fn push_without_queries(short: &mut String, text: &str) {
    for word in text.split_inclusive(char::is_whitespace) {
        let content = word.trim_end_matches(|c: char| c.is_whitespace() || CLOSERS.contains(&c));
        let last_equals = content.rfind('=').unwrap_or(0);
        let first_slash = content.find('/').unwrap_or(content.len());
        let is_query = |&(index, sign): &(usize, &str)| {
            (sign != "&" && first_slash < index) || index < last_equals
        };
        let end = content
            .match_indices(['?', '#', '&'])
            .find(is_query)
            .map_or(content.len(), |(index, _)| index);
        let (before, shown) = without_scheme(content).unwrap_or(("", &content[..end]));
        short.extend([before, shown, &word[content.len()..]]);
    }
}

/// Of a URL whose scheme was left out, as in `user:secret@host/x` or `host:80/secret`, what stands
/// before it and its host.
fn without_scheme(word: &str) -> Option<(&str, &str)> {
    let colon = word.find([':', '/', '?']).filter(|&first| word[first..].starts_with(':'))?;
    let start = word[..colon].rfind(['(', '"', '\'', '<', '=']).map_or(0, |opener| opener + 1);
    let end = |from: usize| word[from..].find(['/', '?', '#']).map_or(word.len(), |end| from + end);
    let has_port = word[colon + 1..end(colon)].parse::<u16>().is_ok();
    let host = match word[colon..].rfind('@').map(|at| colon + at + 1) {
        Some(_) if has_port => "…",
        Some(host) => &word[host..end(host)],
        None if has_port => &word[start..end(colon)],
        None => return None,
    };
    Some((&word[..start], host))
}
