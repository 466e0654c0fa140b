//! The names of calls, as events hold them.

use crate::values::lock;
use std::collections::BTreeSet;
use std::sync::Mutex;

/// Names live for ever, and each is a series in the metrics, so those made at run time are limited.
const MOST_NAMES: usize = 1024;
const LONGEST_NAME: usize = 200;
const OVER_THE_LIMIT: &str = "(too many names)";

/// A name that was made at run time, as one bounded line.
pub(crate) fn intern(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut line = String::new();
    super::redact::push_escaped(&mut line, super::redact::prefix(name, LONGEST_NAME));
    let mut names = lock(&NAMES);
    if let Some(known) = names.get(line.as_str()) {
        return known;
    }
    if names.len() == MOST_NAMES {
        return OVER_THE_LIMIT;
    }
    let name = line.leak();
    names.insert(name);
    name
}

/// Turns `app::Api<T>::user<u8>::{{closure}}` into `app::Api::user`.
pub(crate) fn function_path(body_type: &str) -> String {
    let mut path = String::new();
    let mut depth = 0_u32;
    let plain = body_type.replace("::{{closure}}", "").replace("->", "");
    for character in plain.chars() {
        match character {
            '<' if depth > 0
                || path.ends_with(|last: char| last.is_alphanumeric() || last == '_') =>
            {
                depth += 1;
            }
            '>' if depth > 0 => depth -= 1,
            _ if depth == 0 => path.push(character),
            _ => {}
        }
    }
    path
}
