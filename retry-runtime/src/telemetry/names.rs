//! The names of calls, as events hold them.

use crate::values::lock;
use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};

/// Names live for ever, and each is a series in the metrics, so those made at run time are limited.
const MOST_NAMES: usize = 1024;
const LONGEST_NAME: usize = 200;
static OVER_THE_LIMIT: LazyLock<Name> = LazyLock::new(|| Name::new("(too many names)"));

pub(crate) struct Name {
    pub text: &'static str,
    #[cfg(feature = "metrics")]
    pub(super) series: super::metrics::Series,
}

impl Name {
    fn new(text: &'static str) -> Self {
        Self {
            text,
            #[cfg(feature = "metrics")]
            series: super::metrics::Series::new(text),
        }
    }

    pub fn leak(text: String) -> &'static Self {
        Box::leak(Box::new(Self::new(text.leak())))
    }
}

/// A name that was made at run time, as one bounded line without secrets.
pub(crate) fn intern(text: &str) -> &'static Name {
    static NAMES: Mutex<BTreeMap<&str, &Name>> = Mutex::new(BTreeMap::new());
    if let Some(known) = lock(&NAMES).get(text) {
        return known;
    }
    let line = super::redact::name(text, LONGEST_NAME);
    let mut names = lock(&NAMES);
    if let Some(known) = names.get(line.as_str()) {
        return known;
    }
    if names.len() == MOST_NAMES {
        return &OVER_THE_LIMIT;
    }
    let name = Name::leak(line);
    names.insert(name.text, name);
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
