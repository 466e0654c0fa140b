//! The two edits of a user's tokens. Every group without an edit is kept as it is.

use super::body::{is_call, is_word};
use super::function::regroup;
use crate::options::is_punct;
use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::quote_spanned;

/// The name that `#[async_trait]` also gives `self`.
pub const SELF_ALIAS: &str = "__self";

/// Shows each response to the runtime before `error_for_status` throws its headers away.
pub fn note_responses(block: &Group) -> Option<Group> {
    rebuild(block, &mut |done, token, after| {
        let by_value = is_word(token, &["error_for_status"]);
        if !by_value && !is_word(token, &["error_for_status_ref"]) {
            return Edit::Keep;
        }
        let span = Span::mixed_site().located_at(token.span());
        let pass = if by_value {
            quote_spanned!(span=> __retry_pass)
        } else {
            quote_spanned!(span=> __retry_pass_ref)
        };
        match &done[..] {
            [.., dot] if is_punct(dot, '.') && is_call(after) => {
                done.extend(quote_spanned!(span=> #pass().__retry_note().#token));
            }
            // `.and_then(Response::error_for_status)`
            [.., owner, first, second]
                if by_value
                    && is_word(owner, &["Response"])
                    && is_punct(first, ':')
                    && is_punct(second, ':') =>
            {
                let start = path_start(done);
                done.truncate(done.len() - "::".len());
                let owner: TokenStream = done.drain(start..).collect();
                let function = quote_spanned!(span=> |response: #owner| response.#pass().__retry_note().#token());
                done.push(Group::new(Delimiter::Parenthesis, function).into());
            }
            _ => return Edit::Keep,
        }
        Edit::Replaced
    })
}

/// Where the path that `tokens` end with, such as `reqwest::Response::`, starts.
fn path_start(tokens: &[TokenTree]) -> usize {
    let mut rest = tokens;
    while let [before @ .., first, second] = rest
        && is_punct(first, ':')
        && is_punct(second, ':')
    {
        rest = match before {
            [before @ .., segment @ TokenTree::Ident(_)] if !is_word(segment, &["return"]) => {
                before
            }
            _ => return before.len(),
        };
    }
    rest.len()
}

/// Renames `self`, which `let` can't bind anew. Nested items keep their own.
pub fn rename_self(block: &Group) -> Group {
    let renamed = rebuild(block, &mut |done, token, after| match token {
        TokenTree::Ident(name)
            if name == "self" && !after.first().is_some_and(|next| is_punct(next, ':')) =>
        {
            done.push(Ident::new(SELF_ALIAS, name.span()).into());
            Edit::Replaced
        }
        TokenTree::Group(group) if is_part_of_item(done, group) => Edit::Skip,
        _ => Edit::Keep,
    });
    renamed.unwrap_or_else(|| block.clone())
}

fn is_part_of_item(before: &[TokenTree], group: &Group) -> bool {
    let ends_statement = |token: &&TokenTree| match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        token => is_punct(token, ';') || is_punct(token, '='),
    };
    let mut statement = before.iter().rev().take_while(|token| !ends_statement(token));
    group.delimiter() == Delimiter::Brace
        && statement.any(|token| is_word(token, &["impl", "trait", "use"]))
}

enum Edit {
    /// Keep the token, and look inside it.
    Keep,
    /// Keep the token as it is.
    Skip,
    /// The token's replacement has been pushed.
    Replaced,
}

/// The group with `edit` applied to every token, or `None` if that changed nothing.
fn rebuild(
    group: &Group,
    edit: &mut impl FnMut(&mut Vec<TokenTree>, &TokenTree, &[TokenTree]) -> Edit,
) -> Option<Group> {
    let tokens: Vec<_> = group.stream().into_iter().collect();
    let mut done = Vec::with_capacity(tokens.len());
    let mut changed = false;
    for (index, token) in tokens.iter().enumerate() {
        match (edit(&mut done, token, &tokens[index + 1..]), token) {
            (Edit::Replaced, _) => changed = true,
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
