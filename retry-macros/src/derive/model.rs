//! Reads a type's `#[classify(..)]` marks, and reports the misplaced ones.

use crate::attribute::config::runtime_path;
use crate::errors::Errors;
use crate::options;
use crate::tokens::is_punct;
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::quote;
use syn::{Attribute, Data, DeriveInput, Field, Fields};

pub struct Model<'a> {
    pub runtime: TokenStream,
    pub cases: Vec<Case<'a>>,
}

/// A variant, or the struct itself.
pub struct Case<'a> {
    pub path: TokenStream,
    pub fields: &'a Fields,
    pub mark: Option<Mark<'a>>,
    /// For each field, its `with`.
    pub judges: Vec<Option<TokenStream>>,
}

#[derive(Clone, Copy)]
pub enum Mark<'a> {
    Transient,
    Permanent,
    /// The field that holds the wait, with its position.
    After(usize, &'a Field),
}

const MARKS: &str = "write `#[classify(transient)]` or `#[classify(permanent)]` on a variant or a \
                     struct, `#[classify(after)]` on a `Duration` field, or `#[classify(with = f)]` on \
                     any field";

impl<'a> Model<'a> {
    pub fn read(input: &'a DeriveInput, errors: &mut Errors) -> Self {
        let mut items = items(&input.attrs, errors);
        let runtime = take_value(&mut items, "crate").and_then(|path| runtime_path(&path, errors));
        let runtime = runtime.unwrap_or_else(|| quote!(::retry_runtime));
        let words = words(items, errors);
        let cases = match &input.data {
            Data::Struct(data) => vec![Case::read(quote!(Self), &words, &data.fields, errors)],
            Data::Enum(data) => {
                for word in words {
                    errors.add(
                        &word,
                        format!(
                            "`{word}` goes on each variant that it applies to, not on the enum"
                        ),
                    );
                }
                let read = |variant: &'a syn::Variant| {
                    let (name, words) = (&variant.ident, marks(&variant.attrs, errors));
                    Case::read(quote!(Self::#name), &words, &variant.fields, errors)
                };
                data.variants.iter().map(read).collect()
            }
            Data::Union(data) => {
                errors.add(data.union_token, "`Classify` can be derived for an enum or a struct");
                Vec::new()
            }
        };
        Self { runtime, cases }
    }
}

impl<'a> Case<'a> {
    fn read(path: TokenStream, words: &[Ident], fields: &'a Fields, errors: &mut Errors) -> Self {
        let mut found = Vec::new();
        for word in words {
            if word == "after" {
                let message = "`after` goes on the field that holds the wait, such as `Throttled { \
                               #[classify(after)] wait: Duration }`";
                errors.add(word, message);
            } else {
                found.push((
                    word.clone(),
                    if word == "transient" { Mark::Transient } else { Mark::Permanent },
                ));
            }
        }
        let mut judges = Vec::new();
        for (index, field) in fields.iter().enumerate() {
            let mut items = items(&field.attrs, errors);
            judges.push(
                take_value(&mut items, "with")
                    .and_then(|judge| errors.keep(syn::parse2::<syn::Expr>(judge)))
                    .map(|judge| quote!(#judge)),
            );
            for word in self::words(items, errors) {
                if word == "after" {
                    found.push((word, Mark::After(index, field)));
                } else {
                    errors.add(
                        &word,
                        format!("`{word}` goes on the variant or the struct, not on a field"),
                    );
                }
            }
        }
        if let [(first, _), (second, _), ..] = &found[..] {
            errors.add(second, format!("this error is already marked `{first}`; keep one mark"));
        }
        Self { path, fields, mark: found.first().map(|&(_, mark)| mark), judges }
    }
}

/// Removes the first `name = value`, and gives the value.
fn take_value(items: &mut Vec<Vec<TokenTree>>, name: &str) -> Option<TokenStream> {
    let is_it = |item: &Vec<TokenTree>| matches!(&item[..], [TokenTree::Ident(word), equals, ..] if word == name && is_punct(equals, '='));
    Some(items.remove(items.iter().position(is_it)?).into_iter().skip(2).collect())
}

fn marks(attributes: &[Attribute], errors: &mut Errors) -> Vec<Ident> {
    words(items(attributes, errors), errors)
}

/// The comma-separated items of every `#[classify(..)]`.
fn items(attributes: &[Attribute], errors: &mut Errors) -> Vec<Vec<TokenTree>> {
    let mut items = Vec::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("classify")) {
        match attribute.meta.require_list() {
            Ok(list) if !list.tokens.is_empty() => {
                items.extend(options::split(list.tokens.clone()));
            }
            _ => errors.add(attribute, format!("expected a mark; {MARKS}")),
        }
    }
    items
}

fn words(items: Vec<Vec<TokenTree>>, errors: &mut Errors) -> Vec<Ident> {
    let mut words = Vec::new();
    for item in items {
        match &item[..] {
            [TokenTree::Ident(word)]
                if word == "transient" || word == "permanent" || word == "after" =>
            {
                words.push(word.clone());
            }
            _ => errors.add(quote!(#(#item)*), format!("unknown mark; {MARKS}")),
        }
    }
    words
}
