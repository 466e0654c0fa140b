//! Splits `name = value, name, ..` into entries, for the attribute and for `policy!`.

use crate::errors::Errors;
use crate::tokens::is_punct;
use proc_macro2::{Ident, Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use retry_rules::{synonym, unknown_option};
use syn::parse::{ParseStream, Parser};

pub struct Entry {
    pub ident: Ident,
    /// The option that it stands for, which differs from `ident` if it was misspelt.
    pub name: &'static str,
    pub value: Option<TokenStream>,
}

impl Entry {
    /// The value, or an error that shows `example` as one.
    pub fn require_value(&self, example: &str, errors: &mut Errors) -> Option<&TokenStream> {
        if self.value.is_none() && self.is_spelt_right() {
            let name = self.name;
            errors
                .add(&self.ident, format!("`{name}` needs a value, such as `{name} = {example}`"));
        }
        self.value.as_ref().filter(|_| self.is_spelt_right())
    }

    /// A misspelt entry has had its one error. It stays, so that its absence causes no other.
    pub fn is_spelt_right(&self) -> bool {
        self.ident == self.name
    }
}

pub fn parse(input: TokenStream, known: &[&'static str], errors: &mut Errors) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    for item in split(input) {
        let Some((ident, value)) = name_and_value(item, known, errors) else { continue };
        let written = ident.to_string();
        let exact = known.iter().copied().find(|&name| name == written);
        let name = exact.or_else(|| nearest(&written, known));
        let is_repeat = entries.iter().any(|entry| entry.ident == ident);
        if exact.is_none() {
            errors.add(&ident, unknown_option(&written, name, known));
        } else if is_repeat {
            errors.add(&ident, format!("`{written}` is given twice; keep one"));
        }
        if let Some(name) = name.filter(|_| !is_repeat) {
            entries.push(Entry { ident, name, value });
        }
    }
    entries
}

/// Splits at the commas between options, but not at those in `f::<A, B>` or `|a, b|`.
pub fn split(input: TokenStream) -> Vec<Vec<TokenTree>> {
    let mut items = vec![Vec::new()];
    let mut rest = input.into_iter();
    while let Some(token) = rest.next() {
        if is_punct(&token, ',') {
            items.push(Vec::new());
        } else if let Some(item) = items.last_mut() {
            let starts_value = item.len() == 1 && is_punct(&token, '=');
            item.push(token);
            let mut value = rest.clone().take_while(|token| !is_punct(token, ','));
            if !starts_value || !value.any(|token| is_punct(&token, '<') || is_punct(&token, '|')) {
                continue;
            }
            if let Ok((expression, after)) = leading_expression.parse2(rest.clone().collect()) {
                item.extend(expression);
                rest = after.into_iter();
            }
        }
    }
    items.retain(|item| !item.is_empty());
    items
}

fn leading_expression(input: ParseStream) -> syn::Result<(TokenStream, TokenStream)> {
    let expression: syn::Expr = input.parse()?;
    Ok((expression.into_token_stream(), input.parse()?))
}

fn name_and_value(
    item: Vec<TokenTree>,
    known: &[&str],
    errors: &mut Errors,
) -> Option<(Ident, Option<TokenStream>)> {
    let starts_option = |pair: &[TokenTree]| {
        matches!(&pair[0], TokenTree::Ident(name) if known.iter().any(|known| name == known))
            && matches!(&pair[1], TokenTree::Punct(p) if p.as_char() == '=' && p.spacing() == Spacing::Alone)
    };
    match &item[..] {
        [TokenTree::Ident(name)] => Some((name.clone(), None)),
        [TokenTree::Ident(name), equals, value @ ..] if is_punct(equals, '=') => {
            let next_option = match value {
                [
                    ..,
                    TokenTree::Literal(_) | TokenTree::Ident(_) | TokenTree::Group(_),
                    flag @ TokenTree::Ident(word),
                ] if word == "idempotent" => Some(flag),
                _ => value.windows(2).find(|pair| starts_option(pair)).and_then(<[_]>::first),
            };
            if let Some(next) = next_option {
                errors.add(next, format!("expected a comma before `{next}`"));
                return None;
            }
            let value = (!value.is_empty()).then(|| value.iter().cloned().collect());
            Some((name.clone(), value))
        }
        _ => {
            let message = "expected options separated by commas, such as `max = 4, base = \"1s\"`";
            errors.add(TokenStream::from_iter(item), message);
            None
        }
    }
}

/// The option that has most of its letters in common with `written`, if that is enough for a typo.
fn nearest(written: &str, known: &[&'static str]) -> Option<&'static str> {
    let written = written.to_lowercase();
    let percent_alike = |name: &str| {
        let count = |text: &str, letter| text.matches(letter).count();
        let shared: usize = ('_'..='z').map(|c| count(name, c).min(count(&written, c))).sum();
        if name.chars().next() == written.chars().next() {
            200 * shared / (name.len() + written.len())
        } else {
            0
        }
    };
    let likeliest = known.iter().copied().max_by_key(|name| percent_alike(name));
    synonym(&written).or(likeliest.filter(|name| percent_alike(name) > 60))
}
