//! What stands before the dot of a method call. Tokens tell the usual cases, and syn the rest.

use crate::tokens::{
    ends_with_dot, ends_with_path_separator, group_of, is_punct, is_word, path_start, ungroup,
};
use proc_macro2::{Delimiter, TokenTree};
use quote::quote;
use syn::{Block, Expr, Stmt};

/// Words that can stand before a parenthesis or a bracket without calling or indexing anything.
const KEYWORDS: [&str; 10] =
    ["if", "while", "match", "return", "in", "else", "break", "mut", "let", "yield"];

#[derive(Clone, Copy, PartialEq)]
pub enum Receiver {
    /// A temporary, which can be passed on.
    Value,
    /// A variable, or a part of one, which can be named twice. It starts at this index.
    Place(usize),
    /// Something like `list[next()]`, `f().http` or a macro, which can be neither.
    Other,
}

impl Receiver {
    /// Of the expression that `tokens` end with.
    pub fn of(tokens: &[TokenTree]) -> Self {
        match tokens {
            [.., last] if is_punct(last, '?') || is_word(last, &["await"]) => Self::Value,
            [.., TokenTree::Ident(name), bang, TokenTree::Group(_)]
                if is_punct(bang, '!') && !KEYWORDS.iter().any(|keyword| name == keyword) =>
            {
                // sqlx's macros give values, and each copy of one would ask the database again.
                if name.to_string().starts_with("query") { Self::Value } else { Self::Other }
            }
            [before @ .., TokenTree::Group(group)] => {
                let inside = ungroup(group.stream());
                match group.delimiter() {
                    Delimiter::Parenthesis if is_operand(before) => Self::Value,
                    Delimiter::Parenthesis | Delimiter::None => {
                        Self::enclosed(&inside, before.len())
                    }
                    Delimiter::Bracket if is_operand(before) && is_plain(&inside) => {
                        Self::part_of(before)
                    }
                    Delimiter::Bracket => Self::Other,
                    Delimiter::Brace => Self::Value,
                }
            }
            [before @ .., TokenTree::Ident(_) | TokenTree::Literal(_)] if ends_with_dot(before) => {
                Self::part_of(&before[..before.len() - 1])
            }
            [before @ .., TokenTree::Ident(_)] => {
                let start = path_start(before);
                let is_continued =
                    ends_with_path_separator(&tokens[..(start + 2).min(tokens.len())]);
                if start > 0 && is_continued && is_punct(&tokens[start - 1], '>') {
                    Self::Other
                } else {
                    Self::Place(start)
                }
            }
            _ => Self::Other,
        }
    }

    fn enclosed(inside: &[TokenTree], start: usize) -> Self {
        let derefs = inside.iter().take_while(|token| is_punct(token, '*')).count();
        match Self::of(inside) {
            Self::Place(first) if first == derefs => Self::Place(start),
            Self::Value if derefs == 0 => Self::Value,
            _ => Self::Other,
        }
    }

    fn part_of(whole: &[TokenTree]) -> Self {
        match Self::of(whole) {
            Self::Value => Self::Other,
            whole => whole,
        }
    }
}

/// Whether to evaluate it twice changes nothing.
fn is_plain(tokens: &[TokenTree]) -> bool {
    tokens.iter().all(|token| {
        !matches!(token, TokenTree::Group(_))
            && !is_punct(token, '?')
            && !is_word(token, &["await"])
    })
}

/// Whether a parenthesis after `before` calls it, and a bracket indexes it.
fn is_operand(before: &[TokenTree]) -> bool {
    match before {
        [.., name @ TokenTree::Ident(_)] => !is_word(name, &KEYWORDS),
        // The end of a turbofish, and not of `=>`.
        [.., left, angle] if is_punct(angle, '>') => !is_punct(left, '=') && has_turbofish(before),
        [.., hash, last] if is_punct(hash, '#') && group_of(last, Delimiter::Bracket).is_some() => {
            false
        }
        [.., TokenTree::Group(last)] => last.delimiter() != Delimiter::Brace,
        [.., last] => is_punct(last, '?'),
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

/// Where the receiver that `tokens` end with starts: the longest run that a method can be called on.
pub fn start(tokens: &[TokenTree]) -> Option<usize> {
    let statement = tokens.iter().rposition(|token| is_punct(token, ';')).map_or(0, |end| end + 1);
    (statement..tokens.len()).find(|&start| {
        let (first, receiver) = (&tokens[start], &tokens[start..]);
        if matches!(first, TokenTree::Punct(sign) if !matches!(sign.as_char(), '<' | ':' | '\'')) {
            return false;
        }
        // As a statement, so that a block which only comes before it is no part of it.
        let block = syn::parse2::<Block>(quote!({ #(#receiver)*.method() }));
        block.is_ok_and(|block| matches!(block.stmts[..], [Stmt::Expr(Expr::MethodCall(_), None)]))
    })
}

/// Where the value ends whose field or element `receiver` is, as after the call in `f().pool[0]`.
pub fn end_of_root(receiver: &[TokenTree]) -> Option<usize> {
    (1..receiver.len()).rev().find(|&end| Receiver::of(&receiver[..end]) == Receiver::Value)
}
