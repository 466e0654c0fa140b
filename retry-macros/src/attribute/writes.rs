//! Finds each POST and PATCH that a body's tokens show. The runtime sees the rest.

use crate::observe::receiver::Receiver;
use crate::tokens::{ends_with_dot, group_of, is_call, is_punct, is_word, path_start};
use proc_macro2::{Delimiter, TokenStream, TokenTree};

pub struct Write {
    pub method: &'static str,
    pub tokens: TokenStream,
}

/// What a call of a method named `post` or `patch` is.
#[derive(PartialEq)]
pub enum Call {
    Write,
    /// Its argument is a variable, and no URL if it is a number.
    UnlessNumber,
    Other,
}

/// The write that `token` stands for. `is_pattern` says that it is within `matches!`.
pub fn at(
    before: &[TokenTree],
    token: &TokenTree,
    after: &[TokenTree],
    is_pattern: bool,
) -> Option<Write> {
    let method = if is_word(token, &["post", "POST"]) { "POST" } else { "PATCH" };
    let start = match before {
        _ if is_word(token, &["post", "patch"])
            && ends_with_dot(before)
            && call(after) == Call::Write =>
        {
            before.len()
        }
        [.., owner, _, _] if is_word(token, &["POST", "PATCH"]) && is_word(owner, &["Method"]) => {
            if is_pattern || is_compared(&before[..path_start(before)], after) {
                return None;
            }
            before.len() - 3
        }
        _ => return None,
    };
    Some(Write { method, tokens: before[start..].iter().chain([token]).cloned().collect() })
}

/// `after` is what follows the method's name.
pub fn call(after: &[TokenTree]) -> Call {
    let Some(arguments) = after.first().and_then(|next| group_of(next, Delimiter::Parenthesis))
    else {
        return if is_call(after) { Call::Write } else { Call::Other };
    };
    let arguments: Vec<_> = arguments.stream().into_iter().collect();
    let builds_request = after
        .iter()
        .take_while(|token| !is_punct(token, ';'))
        .any(|token| is_word(token, &["send", "header"]));
    match &arguments[..] {
        _ if builds_request => Call::Write,
        [TokenTree::Literal(number)]
            if matches!(syn::Lit::new(number.clone()), syn::Lit::Int(_)) =>
        {
            Call::Other
        }
        place if Receiver::of(place) == Receiver::Place(0) => Call::UnlessNumber,
        _ => Call::Write,
    }
}

fn is_compared(before: &[TokenTree], after: &[TokenTree]) -> bool {
    let before = match before {
        [before @ .., reference] if is_punct(reference, '&') => before,
        before => before,
    };
    let is_equality =
        |first, second| (is_punct(first, '=') || is_punct(first, '!')) && is_punct(second, '=');
    // A pattern is followed by `=>`, `=`, `|` or a guard.
    let is_pattern = |next| is_punct(next, '=') || is_punct(next, '|') || is_word(next, &["if"]);
    matches!(before, [.., first, second] if is_equality(first, second))
        || matches!(after, [first, second, ..] if is_equality(first, second))
        || after.first().is_some_and(is_pattern)
}
