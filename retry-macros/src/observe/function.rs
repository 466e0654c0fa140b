//! `#[observe]`.

use crate::attribute::config::runtime_path;
use crate::attribute::function::Function;
use crate::errors::Errors;
use crate::options;
use proc_macro2::TokenStream;
use quote::quote;

pub fn expand(written: &TokenStream, item: &TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let entries = options::parse(written.clone(), &["read_only", "crate"], &mut errors);
    let find = |name| entries.iter().find(|entry| entry.name == name);
    let runtime = find("crate")
        .and_then(|entry| runtime_path(entry.require_value("my_retry", &mut errors)?, &mut errors));
    let runtime = runtime.unwrap_or_else(|| quote!(::retry_runtime));
    if let Some(value) = find("read_only").and_then(|entry| entry.value.as_ref()) {
        errors.add(value, "write `read_only` alone, or leave it out");
    }
    let Some(mut function) = errors.keep(Function::parse(item.clone(), "observe")) else {
        return quote!(#errors #item);
    };
    // `#[retry]` goes first, so that it checks the body as it was written.
    if function.attribute("retry").is_some() && errors.is_empty() {
        function.attributes.push(syn::parse_quote!(#[#runtime::observe(#written)]));
        return function.with_body(&function.block.stream());
    }
    let private = quote!(#runtime::__private);
    let mut import = None;
    if let Some((needed, block)) = super::block(&function.block, &private) {
        import = Some(needed);
        function.replace_block(block);
    }
    let statements = if find("read_only").is_some() {
        read_only(&mut function, &private)
    } else {
        function.block.stream()
    };
    let function = function.with_body(&quote!(#import #statements));
    quote!(#errors #function)
}

/// The function's statements, run so that their requests count as reads.
fn read_only(function: &mut Function, private: &TokenStream) -> TokenStream {
    let typed =
        function.output().map(|output| quote!(if false { return #private::typed::<#output>(); }));
    let body = function.body.block.stream();
    let run = if function.is_async() {
        quote!(#private::read_only(async move { #typed #body }).await)
    } else {
        quote!(#private::read_only_blocking(move || { #typed #body }))
    };
    match function.wrapper.take() {
        Some(wrapper) => wrapper.around(run),
        None => run,
    }
}
