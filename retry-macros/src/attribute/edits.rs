//! Edits of a user's tokens other than those of `observe`. A group without one is kept as it is.

use super::writes::{self, Call};
use crate::tokens::{Edit, ends_with_dot, is_punct, is_word, rebuild, regroup, statement};
use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::quote_spanned;

/// The name that `#[async_trait]` also gives `self`.
pub const SELF_ALIAS: &str = "__self";

/// Has the compiler check that each `.post(x)` which was let pass has a number for its `x`.
pub fn require_numbers(block: &Group, private: &TokenStream) -> Option<Group> {
    rebuild(block, &mut |done, token, after| {
        let is_method = ends_with_dot(done) && is_word(token, &["post", "patch"]);
        let Some(TokenTree::Group(argument)) =
            after.first().filter(|_| is_method && writes::call(after) == Call::UnlessNumber)
        else {
            return Edit::Keep;
        };
        let (value, span) = (argument.stream(), Span::mixed_site().located_at(token.span()));
        done.extend([
            token.clone(),
            regroup(argument, quote_spanned!(span=> #private::number(#value))).into(),
        ]);
        Edit::Replaced(1)
    })
}

/// Renames `self`, which `let` can't bind anew. Nested items keep their own.
pub fn rename_self(block: &Group) -> Group {
    let renamed = rebuild(block, &mut |done, token, after| match token {
        TokenTree::Ident(name)
            if name == "self" && !after.first().is_some_and(|next| is_punct(next, ':')) =>
        {
            done.push(Ident::new(SELF_ALIAS, name.span()).into());
            Edit::Replaced(0)
        }
        TokenTree::Group(group) if is_part_of_item(done, group) => Edit::Skip,
        _ => Edit::Keep,
    });
    renamed.unwrap_or_else(|| block.clone())
}

fn is_part_of_item(before: &[TokenTree], group: &Group) -> bool {
    let mut head = statement(before).iter().rev().take_while(|token| !is_punct(token, '='));
    group.delimiter() == Delimiter::Brace
        && head.any(|token| is_word(token, &["impl", "trait", "use"]))
}
