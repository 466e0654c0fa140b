//! `#[retry]` and `retrying!`, in stages: read the options and the code, check them, then emit the loop.

mod arguments;
mod block;
mod body;
mod captures;
mod checks;
pub mod config;
mod edits;
mod emit;
pub mod function;
mod kinds;
mod wrappers;
mod writes;

use crate::errors::Errors;
use config::Config;
use function::Function;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

pub fn expand(options: TokenStream, item: &TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let config = Config::parse(options, quote!(::retry_runtime), &mut errors);
    let Some(function) = errors.keep(Function::parse(item.clone(), "retry")) else {
        return quote!(#errors #item);
    };
    check_and_emit(&config, function, errors)
}

/// `retrying!(..)`, after the path of the runtime.
pub fn expand_block(input: TokenStream) -> TokenStream {
    let (mut input, mut errors) = (input.into_iter(), Errors::default());
    let runtime = input.next().into_token_stream();
    let (options, closure) = block::split(input.collect());
    let config = Config::parse(options, runtime, &mut errors);
    let Some(function) = errors.keep(closure) else {
        return quote!({ #errors ::core::unreachable!() });
    };
    let expanded = check_and_emit(&config, function, errors);
    quote!({ #expanded })
}

fn check_and_emit(config: &Config, function: Function, mut errors: Errors) -> TokenStream {
    checks::check(config, &function, &mut errors);
    if errors.is_empty() {
        emit::retrying(config, function)
    } else {
        let function = emit::unchanged(config, &function);
        quote!(#errors #function)
    }
}
