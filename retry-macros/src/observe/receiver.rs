//! What stands before the dot of a method call, as far as tokens tell.

use crate::tokens::{
    ends_with_dot, ends_with_path_separator, group_of, is_punct, is_word, path_start, ungroup,
};
use proc_macro2::{Delimiter, TokenTree};

/// Words that can stand before a parenthesis without calling anything.
const KEYWORDS: [&str; 9] = ["if", "while", "match", "return", "in", "else", "break", "mut", "let"];

#[derive(Clone, Copy, PartialEq)]
pub enum Receiver {
    /// A temporary, which can be passed on.
    Value,
    /// A variable or one of its fields, which can be named twice. It starts at this index.
    Place(usize),
    /// Something like `list[0]`, which can be neither.
    Other,
}

impl Receiver {
    /// Of the expression that `tokens` end with.
    pub fn of(tokens: &[TokenTree]) -> Self {
        match tokens {
            [.., last] if is_punct(last, '?') || is_word(last, &["await"]) => Self::Value,
            [before @ .., TokenTree::Group(group)] => match group.delimiter() {
                Delimiter::Parenthesis if is_callee(before) => Self::Value,
                Delimiter::Parenthesis | Delimiter::None => {
                    Self::enclosed(&ungroup(group.stream()), before.len())
                }
                Delimiter::Brace | Delimiter::Bracket => Self::Other,
            },
            _ => Self::place(tokens),
        }
    }

    fn enclosed(inside: &[TokenTree], start: usize) -> Self {
        match (inside.first(), Self::of(inside)) {
            (_, Self::Place(0)) => Self::Place(start),
            (Some(first), Self::Value) if !is_punct(first, '*') => Self::Value,
            _ => Self::Other,
        }
    }

    fn place(tokens: &[TokenTree]) -> Self {
        match tokens {
            [before @ .., TokenTree::Ident(_) | TokenTree::Literal(_)] if ends_with_dot(before) => {
                match Self::of(&before[..before.len() - 1]) {
                    Self::Value => Self::Other,
                    root => root,
                }
            }
            [before @ .., TokenTree::Ident(_)] => {
                let start = path_start(before);
                let follows_type =
                    start > 0 && ends_with_path_separator(&tokens[..(start + 2).min(tokens.len())]);
                if follows_type && is_punct(&tokens[start - 1], '>') {
                    Self::Other
                } else {
                    Self::Place(start)
                }
            }
            _ => Self::Other,
        }
    }
}

fn is_callee(before: &[TokenTree]) -> bool {
    match before {
        [.., name @ TokenTree::Ident(_)] => !is_word(name, &KEYWORDS),
        // The end of a turbofish, and not of `=>`.
        [.., left, angle] if is_punct(angle, '>') => !is_punct(left, '=') && has_turbofish(before),
        [.., last] => group_of(last, Delimiter::Parenthesis).is_some(),
        [] => false,
    }
}

fn has_turbofish(before: &[TokenTree]) -> bool {
    let mut depth = 0;
    let opening = before.iter().rposition(|token| {
        depth += i32::from(is_punct(token, '>')) - i32::from(is_punct(token, '<'));
        depth == 0
    });
    opening.is_some_and(|opening| ends_with_path_separator(&before[..opening]))
}
