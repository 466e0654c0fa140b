//! Reads `retrying!(options, closure)`, whose closure stands for a function without arguments.

use super::body::Body;
use super::function::{Form, Function};
use crate::options;
use crate::tokens::{group_of, is_punct, is_word, ungroup};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::quote;

const USAGE: &str = "`retrying!` ends with a closure without arguments, such as `async || -> anyhow::Result<T> { .. }`";

/// The options, and the closure.
pub fn split(input: TokenStream) -> (TokenStream, syn::Result<Function>) {
    let items = options::split(input);
    let is_closure = |item: &Vec<TokenTree>| {
        let start = ungroup(item.iter().take(1).cloned().collect());
        start
            .first()
            .is_some_and(|first| is_word(first, &["async", "move"]) || is_punct(first, '|'))
    };
    // The closure's return type may hold commas too.
    let (options, closure) =
        items.split_at(items.iter().position(is_closure).unwrap_or(items.len()));
    let closure = match closure {
        [only] if only.len() == 1 => ungroup(only.iter().cloned().collect()),
        parts => quote!(#(#(#parts)*),*).into_iter().collect(),
    };
    (quote!(#(#(#options)*),*), parse(&closure))
}

fn parse(closure: &[TokenTree]) -> syn::Result<Function> {
    let mistake =
        || syn::Error::new(closure.first().map_or_else(Span::call_site, TokenTree::span), USAGE);
    // `async || ..`, `|| async ..` and a bare `async` block all mean the same.
    let is_head = |token: &&TokenTree| is_word(token, &["async", "move"]) || is_punct(token, '|');
    let (head, rest) = closure.split_at(closure.iter().take_while(is_head).count());
    let has = |word| head.iter().any(|token| is_word(token, &[word]));
    let bars = head.iter().filter(|token| is_punct(token, '|')).count();
    if bars != 2 && !(bars == 0 && has("async")) {
        return Err(mistake());
    }
    let (output, block) = match rest {
        [] => return Err(mistake()),
        [output @ .., last]
            if output.first().is_none_or(|arrow| is_punct(arrow, '-'))
                && group_of(last, Delimiter::Brace).is_some() =>
        {
            (output, group_of(last, Delimiter::Brace).cloned().ok_or_else(mistake)?)
        }
        expression => (&[][..], Group::new(Delimiter::Brace, quote!(#(#expression)*))),
    };
    let asyncness = has("async").then(|| quote!(async));
    Ok(Function {
        form: Form::Block { moves: has("move") },
        attributes: Vec::new(),
        visibility: syn::Visibility::Inherited,
        signature: syn::parse2(quote!(#asyncness fn block() #(#output)*))?,
        inner_attributes: TokenStream::new(),
        body: Body::scan(&block),
        block,
        wrapper: None,
    })
}
