//! The macros of `retry-runtime`, which re-exports and documents them.

mod attribute;
mod derive;
mod errors;
mod observe;
mod options;
mod policy;
#[cfg(test)]
mod tests;
mod tokens;

use proc_macro::TokenStream;

#[expect(missing_docs, reason = "documented at the re-export, where examples can run")]
#[proc_macro_attribute]
pub fn retry(options: TokenStream, function: TokenStream) -> TokenStream {
    attribute::expand(options.into(), &function.into()).into()
}

#[expect(missing_docs, reason = "documented at the re-export, where examples can run")]
#[proc_macro_derive(Classify, attributes(classify))]
pub fn classify(item: TokenStream) -> TokenStream {
    derive::expand(item.into()).into()
}

#[expect(missing_docs, reason = "documented at the re-export, where examples can run")]
#[proc_macro_attribute]
pub fn observe(options: TokenStream, function: TokenStream) -> TokenStream {
    observe::function::expand(&options.into(), &function.into()).into()
}

/// Called by `retry_runtime::retrying!`, which puts its `$crate` first.
#[doc(hidden)]
#[proc_macro]
pub fn __retrying(input: TokenStream) -> TokenStream {
    attribute::expand_block(input.into()).into()
}

/// Called by `retry_runtime::policy!`, which puts its `$crate` first.
#[doc(hidden)]
#[proc_macro]
pub fn __policy(input: TokenStream) -> TokenStream {
    policy::expand(input.into()).into()
}
