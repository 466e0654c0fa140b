//! What a body does with names, read from its tokens, so that macro arguments count too.

use super::writes::{self, Write};
use crate::tokens::{ends_with_dot, group_of, is_call, is_punct, is_word};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};

pub const KEY: &str = "idempotency_key";

const FORMAT_MACROS: [&str; 18] = [
    "format",
    "format_args",
    "print",
    "println",
    "eprint",
    "eprintln",
    "write",
    "writeln",
    "panic",
    "trace",
    "debug",
    "info",
    "warn",
    "error",
    "anyhow",
    "eyre",
    "bail",
    "ensure",
];

/// How a name is used, from the least to the most demanding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Usage {
    /// `&x`, or formatted.
    Borrowed,
    /// `x.method()`, `x.field` or `x()`: only the types tell what happens.
    Member,
    /// Alone, or after `move`: probably consumed.
    Whole,
}

#[derive(Default)]
pub struct Mentions {
    names: Vec<(String, Usage, Span)>,
    pub writes: Vec<Write>,
    /// The names that are given to `drop`, and those that a `let` binds.
    dropped: Vec<(String, Span)>,
    declared: Vec<String>,
    /// Whether a format string has `{self}`, which can't be renamed.
    pub formats_self: bool,
}

pub struct Body {
    pub block: Group,
    pub mentions: Mentions,
}

impl Body {
    pub fn scan(block: &Group) -> Self {
        Self { block: block.clone(), mentions: Mentions::of(block.stream()) }
    }
}

#[derive(Clone, Copy, Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts")]
struct Surroundings {
    in_macro: bool,
    in_format_macro: bool,
    in_pattern: bool,
    after_move: bool,
    key_is_shadowed: bool,
}

impl Mentions {
    pub fn of(tokens: TokenStream) -> Self {
        let mut mentions = Self::default();
        mentions.walk(tokens, Surroundings::default());
        mentions
    }

    /// The most demanding use of `name`.
    pub fn usage(&self, name: &str) -> Option<Usage> {
        self.names.iter().filter(|mention| mention.0 == name).map(|mention| mention.1).max()
    }

    pub fn count(&self, name: &str) -> usize {
        self.names().filter(|&mention| mention == name).count()
    }

    /// Where the body drops `name`, unless that is a variable of its own by then.
    pub fn dropped(&self, name: &str) -> Option<Span> {
        self.dropped.iter().find(|(dropped, _)| dropped == name).map(|&(_, span)| span)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|mention| mention.0.as_str())
    }

    /// The first use of `name`. A binding with this span is visible there, whatever its hygiene.
    pub fn span(&self, name: &str) -> Option<Span> {
        self.names.iter().find(|mention| mention.0 == name).map(|mention| mention.2)
    }

    fn walk(&mut self, tokens: TokenStream, outer: Surroundings) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let mut here = outer;
        let (mut after_format_string, mut shadows_key) = (false, false);
        for (index, token) in tokens.iter().enumerate() {
            let (before, after) = (&tokens[..index], &tokens[index + 1..]);
            match token {
                TokenTree::Group(group) => self.walk(group.stream(), here.inside(group, before)),
                TokenTree::Punct(punct) if punct.as_char() == ';' => {
                    here.after_move = outer.after_move;
                    here.key_is_shadowed |= shadows_key;
                }
                TokenTree::Literal(literal) if here.in_macro => {
                    let text = literal.to_string();
                    after_format_string |= here.in_format_macro && text.contains('"');
                    for name in captures(&text) {
                        self.formats_self |= name == "self";
                        self.add(name.to_owned(), Usage::Borrowed, literal.span(), here);
                    }
                }
                TokenTree::Ident(ident) => {
                    let name = ident.to_string();
                    here.after_move |= name == "move";
                    self.writes.extend(writes::at(before, token, after, here.in_pattern));
                    if name == "drop" && !ends_with_dot(before) {
                        self.note_drop(after);
                    } else if is_declaration(before) {
                        self.declared.push(name.clone());
                    }
                    if name == KEY && is_declaration(before) {
                        shadows_key = true;
                    } else if is_variable(before, after, here.in_macro && name != KEY) {
                        let usage = usage(before, after, here.in_format_macro, after_format_string);
                        self.add(name, usage, ident.span(), here);
                    }
                }
                _ => {}
            }
        }
    }

    fn note_drop(&mut self, after: &[TokenTree]) {
        let argument = after.first().and_then(|next| group_of(next, Delimiter::Parenthesis));
        let name = argument.and_then(|argument| syn::parse2::<syn::Path>(argument.stream()).ok());
        let name = name.as_ref().and_then(syn::Path::get_ident);
        self.dropped.extend(
            name.map(|name| (name.to_string(), name.span()))
                .filter(|(name, _)| !self.declared.contains(name)),
        );
    }

    fn add(&mut self, mut name: String, usage: Usage, span: Span, here: Surroundings) {
        if name.starts_with("r#") {
            name.drain(..2);
        }
        if !(here.key_is_shadowed && name == KEY) {
            self.names.push((name, if here.after_move { Usage::Whole } else { usage }, span));
        }
    }
}

impl Surroundings {
    fn inside(self, group: &Group, before: &[TokenTree]) -> Self {
        match before {
            [.., name @ TokenTree::Ident(_), bang] if is_punct(bang, '!') => Self {
                in_macro: true,
                in_format_macro: is_word(name, &FORMAT_MACROS),
                in_pattern: is_word(name, &["matches"]),
                ..self
            },
            _ if group.delimiter() == Delimiter::None => self,
            _ => Self { in_format_macro: false, ..self },
        }
    }
}

/// The names in a format string's `{name}` and `{name:?}`.
fn captures(literal: &str) -> impl Iterator<Item = &str> {
    let placeholders = literal.split("{{").flat_map(|part| part.split('{').skip(1));
    placeholders.filter_map(|placeholder| placeholder.split(['}', ':']).next())
}

fn is_declaration(before: &[TokenTree]) -> bool {
    match before {
        [.., keyword, mutable] if is_word(mutable, &["mut"]) => is_word(keyword, &["let"]),
        [.., keyword] => is_word(keyword, &["let"]),
        [] => false,
    }
}

/// False for a field, a method, a label and the start of a path. In a macro such as `json!`, what
/// looks like a field's name may be a variable.
fn is_variable(before: &[TokenTree], after: &[TokenTree], in_macro: bool) -> bool {
    let is_named = match after {
        [colon, next, ..] if is_punct(colon, ':') => !in_macro || is_punct(next, ':'),
        _ => false,
    };
    !ends_with_dot(before) && !is_named
}

fn usage(before: &[TokenTree], after: &[TokenTree], in_format: bool, after_string: bool) -> Usage {
    let mut rest = after;
    while let [dot, member, tail @ ..] = rest {
        if !is_punct(dot, '.') || matches!(member, TokenTree::Punct(_)) {
            break;
        }
        if is_word(member, &["await"]) {
            return Usage::Whole;
        }
        if is_call(tail) {
            return Usage::Member;
        }
        rest = tail;
    }
    let is_operand = rest.first().is_some_and(
        |next| matches!(next, TokenTree::Group(group) if group.delimiter() != Delimiter::Brace),
    );
    let is_format_argument = in_format
        && rest.first().is_none_or(|next| is_punct(next, ','))
        && (is_prefixed(before, '%')
            || is_prefixed(before, '?')
            || (after_string
                && before.last().is_some_and(|p| is_punct(p, ',') || is_punct(p, '='))));
    if is_operand {
        Usage::Member
    } else if is_format_argument || is_prefixed(before, '&') {
        Usage::Borrowed
    } else if rest.len() < after.len() || before.last().is_some_and(|last| is_word(last, &["mut"]))
    {
        Usage::Member
    } else {
        Usage::Whole
    }
}

/// Whether `before` ends with `sign` as a prefix, not as in `a & b` or `a && b`.
fn is_prefixed(before: &[TokenTree], sign: char) -> bool {
    match before {
        [only] => is_punct(only, sign),
        [.., TokenTree::Punct(left), last] => {
            is_punct(last, sign) && !"&?".contains(left.as_char())
        }
        [.., left, last] => is_punct(last, sign) && is_word(left, &["in", "match", "return"]),
        [] => false,
    }
}
