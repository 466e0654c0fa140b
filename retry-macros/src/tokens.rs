//! Small questions about tokens, and the edit of a group.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Expr, Token};

pub fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

pub fn is_word(token: &TokenTree, words: &[&str]) -> bool {
    matches!(token, TokenTree::Ident(ident) if words.contains(&ident.to_string().as_str()))
}

pub fn group_of(token: &TokenTree, delimiter: Delimiter) -> Option<&Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group),
        _ => None,
    }
}

/// Whether `after` starts with an argument list or a turbofish.
pub fn is_call(after: &[TokenTree]) -> bool {
    after
        .first()
        .is_some_and(|next| group_of(next, Delimiter::Parenthesis).is_some() || is_punct(next, ':'))
}

/// The expressions in the parentheses of a call.
pub fn arguments(group: &Group) -> Option<Vec<Expr>> {
    let list = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(group.stream()).ok()?;
    Some(list.into_iter().collect())
}

/// Whether `tokens` end with the dot of a field or a method, and not with those of a range.
pub fn ends_with_dot(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [.., before, dot] if is_punct(dot, '.') && !is_punct(before, '.'))
}

pub fn ends_with_path_separator(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [.., TokenTree::Punct(first), second]
        if first.as_char() == ':' && first.spacing() == proc_macro2::Spacing::Joint && is_punct(second, ':'))
}

/// Where the path that `tokens` end with, such as `reqwest::Response::`, starts.
pub fn path_start(tokens: &[TokenTree]) -> usize {
    let mut rest = tokens;
    while ends_with_path_separator(rest) {
        rest = match &rest[..rest.len() - "::".len()] {
            [before @ .., segment @ TokenTree::Ident(_)] if !is_word(segment, &["return"]) => {
                before
            }
            before => return before.len(),
        };
    }
    rest.len()
}

/// Every identifier, at any depth.
pub fn words(tokens: TokenStream) -> Vec<Ident> {
    let of = |token| match token {
        TokenTree::Ident(word) => vec![word],
        TokenTree::Group(group) => words(group.stream()),
        _ => Vec::new(),
    };
    tokens.into_iter().flat_map(of).collect()
}

pub fn first_span(tokens: &TokenStream) -> Span {
    tokens.clone().into_iter().next().map_or_else(Span::call_site, |token| token.span())
}

/// The tokens, without the invisible groups that `macro_rules` puts around a fragment.
pub fn ungroup(tokens: TokenStream) -> Vec<TokenTree> {
    let flatten = |token| {
        group_of(&token, Delimiter::None).map(Group::stream).map_or_else(|| vec![token], ungroup)
    };
    tokens.into_iter().flat_map(flatten).collect()
}

/// A group like `original`, around other tokens.
pub fn regroup(original: &Group, tokens: TokenStream) -> Group {
    let mut group = Group::new(original.delimiter(), tokens);
    group.set_span(original.span());
    group
}

/// The tokens of the statement that `before` ends in.
pub fn statement(before: &[TokenTree]) -> &[TokenTree] {
    let ends =
        |token: &TokenTree| is_punct(token, ';') || group_of(token, Delimiter::Brace).is_some();
    &before[before.iter().rposition(ends).map_or(0, |end| end + 1)..]
}

pub enum Edit {
    /// Keep the token, and look inside it.
    Keep,
    /// Keep the token as it is.
    Skip,
    /// What replaces it, and so many tokens after it, has been pushed.
    Replaced(usize),
}

/// Is given the tokens that are done, one token, and those after it.
pub type Editor<'a> = &'a mut dyn FnMut(&mut Vec<TokenTree>, &TokenTree, &[TokenTree]) -> Edit;

/// The group with `edit` applied to every token, or `None` if that changed nothing.
pub fn rebuild(group: &Group, edit: Editor<'_>) -> Option<Group> {
    let tokens: Vec<_> = group.stream().into_iter().collect();
    let (mut done, mut rest, mut changed) = (Vec::with_capacity(tokens.len()), &tokens[..], false);
    while let [token, after @ ..] = rest {
        rest = after;
        match (edit(&mut done, token, after), token) {
            (Edit::Replaced(more), _) => (changed, rest) = (true, &after[more..]),
            (Edit::Keep, TokenTree::Group(inner)) => {
                let edited = rebuild(inner, edit);
                changed |= edited.is_some();
                done.push(edited.map_or_else(|| token.clone(), TokenTree::Group));
            }
            _ => done.push(token.clone()),
        }
    }
    changed.then(|| regroup(group, done.into_iter().collect()))
}
