//! `#[retry]`, in stages: read the options and the function, check them, then emit the loop.

mod arguments;
mod body;
mod checks;
pub mod config;
mod edits;
mod emit;
mod function;
mod kinds;
mod wrappers;

use crate::errors::Errors;
use config::Config;
use function::Function;
use proc_macro2::TokenStream;
use quote::quote;

pub fn expand(options: TokenStream, item: &TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let config = Config::parse(options, &mut errors);
    let Some(function) = errors.keep(Function::parse(item.clone())) else {
        return quote!(#errors #item);
    };
    checks::check(&config, &function, &mut errors);
    if errors.is_empty() {
        emit::retrying(&config, function)
    } else {
        let function = emit::unchanged(&config, &function);
        quote!(#errors #function)
    }
}
