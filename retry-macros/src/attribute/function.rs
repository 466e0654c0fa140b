//! The annotated function. Its body stays tokens, so that half-typed code still gets help.

use super::body::Body;
use super::wrappers::Wrapper;
use crate::tokens::{is_punct, regroup, ungroup, words};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, GenericArgument, ReturnType, Signature, Type, Visibility, parse_quote};

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Item,
    /// The closure of `retrying!`, and whether it says `move`.
    Block {
        moves: bool,
    },
}

pub struct Function {
    pub form: Form,
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub signature: Signature,
    pub inner_attributes: TokenStream,
    /// The whole body, without inner attributes.
    pub block: Group,
    /// Code around the part that is retried, if there is any.
    pub wrapper: Option<Wrapper>,
    /// The part that is retried.
    pub body: Body,
}

impl Function {
    pub fn parse(item: TokenStream, attribute: &str) -> syn::Result<Self> {
        let mut tokens: Vec<_> = item.into_iter().collect();
        let last = tokens.pop();
        let (attributes, visibility, signature) =
            head_and_signature.parse2(tokens.into_iter().collect()).map_err(|_| {
                syn::Error::new(Span::call_site(), format!("`#[{attribute}]` goes on a function"))
            })?;
        let block = match ungroup(last.into_token_stream()).pop() {
            Some(TokenTree::Group(block)) if block.delimiter() == Delimiter::Brace => block,
            _ => {
                let message =
                    format!("`#[{attribute}]` needs a body; put it on the method in the `impl`");
                return Err(syn::Error::new(Span::call_site(), message));
            }
        };
        let (inner_attributes, block) = split_inner_attributes(block);
        let (wrapper, body) = peel(&signature, &block);
        Ok(Self {
            form: Form::Item,
            attributes,
            visibility,
            signature,
            inner_attributes,
            block,
            wrapper,
            body,
        })
    }

    pub fn replace_block(&mut self, block: Group) {
        (self.wrapper, self.body) = peel(&self.signature, &block);
        self.block = block;
    }

    /// The attribute of this name that has yet to be expanded, under any path.
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        let is_named = |attribute: &&Attribute| {
            attribute.path().segments.last().is_some_and(|last| last.ident == name)
        };
        self.attributes.iter().find(is_named)
    }

    /// Whether `#[observe(read_only)]` says that its requests change nothing.
    pub fn is_read_only(&self) -> bool {
        let options =
            self.attribute("observe").map(|observe| words(observe.meta.to_token_stream()));
        options.is_some_and(|options| options.iter().any(|word| word == "read_only"))
    }

    pub fn is_async(&self) -> bool {
        self.signature.asyncness.is_some() || self.wrapper.is_some()
    }

    /// What the function gives, once awaited if it is async, in a form that can stand in an expression.
    pub fn output(&self) -> Option<Type> {
        let ReturnType::Type(_, returned) = &self.signature.output else { return None };
        let mut output = (**returned).clone();
        if self.signature.asyncness.is_none() && self.is_async() {
            let mut finder = FindOutput(None);
            finder.visit_type_mut(&mut output);
            output = finder
                .0
                .unwrap_or_else(|| parse_quote!(<#output as ::core::future::Future>::Output));
        }
        InferOpaque.visit_type_mut(&mut output);
        Some(output)
    }

    /// The function, with `statements` as its body.
    pub fn with_body(&self, statements: &TokenStream) -> TokenStream {
        let Self { attributes, visibility, signature, inner_attributes, .. } = self;
        if let Form::Block { moves } = self.form {
            let capture = moves.then(|| quote!(move));
            return if signature.asyncness.is_some() {
                quote!(async #capture { #statements })
            } else {
                quote!((#capture || { #statements })())
            };
        }
        // With any other span rustc takes the function for generated, and `dead_code` goes quiet.
        let block = regroup(&self.block, quote!(#inner_attributes #statements));
        quote!(#(#attributes)* #visibility #signature #block)
    }
}

fn head_and_signature(input: ParseStream) -> syn::Result<(Vec<Attribute>, Visibility, Signature)> {
    Ok((input.call(Attribute::parse_outer)?, input.parse()?, input.parse()?))
}

/// The code around the part that is retried, and that part.
fn peel(signature: &Signature, block: &Group) -> (Option<Wrapper>, Body) {
    match Wrapper::peel(signature, block) {
        Some((wrapper, retried)) => (Some(wrapper), Body::scan(&retried)),
        None => (None, Body::scan(block)),
    }
}

fn split_inner_attributes(block: Group) -> (TokenStream, Group) {
    let tokens: Vec<_> = block.stream().into_iter().collect();
    let is_attribute =
        |tokens: &&[TokenTree]| is_punct(&tokens[0], '#') && is_punct(&tokens[1], '!');
    match tokens.chunks_exact(3).take_while(is_attribute).count() {
        0 => (TokenStream::new(), block),
        count => {
            let (attributes, rest) = tokens.split_at(3 * count);
            (quote!(#(#attributes)*), regroup(&block, quote!(#(#rest)*)))
        }
    }
}

/// Finds `T` in the outermost `Output = T`.
struct FindOutput(Option<Type>);

impl VisitMut for FindOutput {
    fn visit_generic_argument_mut(&mut self, argument: &mut GenericArgument) {
        match argument {
            GenericArgument::AssocType(binding) if binding.ident == "Output" => {
                self.0.get_or_insert_with(|| binding.ty.clone());
            }
            _ => visit_mut::visit_generic_argument_mut(self, argument),
        }
    }
}

/// Replaces each `impl Trait` with `_`.
struct InferOpaque;

impl VisitMut for InferOpaque {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::ImplTrait(_) => *ty = parse_quote!(_),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}
