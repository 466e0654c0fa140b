//! `#[derive(Classify)]`.

mod model;

use crate::errors::Errors;
use crate::tokens::words;
use model::{Case, Mark, Model};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Field, GenericParam, Generics, parse_quote};

pub fn expand(item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let Some(input) = errors.keep(syn::parse2::<DeriveInput>(item)) else { return quote!(#errors) };
    let model = Model::read(&input, &mut errors);
    let (name, runtime) = (&input.ident, &model.runtime);
    let generics = with_bounds(&input, &model);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    // Beside an error the impl is still there, so that the type's users see no second one.
    let body = if errors.is_empty() {
        let arms = model.cases.iter().map(|case| arm(case, &input.generics, runtime));
        quote!(match *self { #(#arms)* })
    } else {
        quote!(#runtime::__private::first_opinion([]))
    };
    let registration = registration(&input, runtime);
    quote! {
        #errors
        #[automatically_derived]
        impl #parameters #runtime::Classify for #name #arguments #bounds {
            fn classify(&self) -> #runtime::Verdict {
                #runtime::Classify::classify(&#runtime::Classify::failure(self))
            }

            fn failure(&self) -> #runtime::Failure {
                #body
            }
        }
        #registration
    }
}

fn arm(case: &Case<'_>, generics: &Generics, runtime: &TokenStream) -> TokenStream {
    let Case { path, fields, mark, judges } = case;
    let members = fields.members();
    let names: Vec<_> = (0..fields.len())
        .map(|index| format_ident!("field{index}", span = proc_macro2::Span::mixed_site()))
        .collect();
    // Fields are consulted under a mark too, since they tell the status and its Retry-After.
    let mut opinions: Vec<_> = names.iter().zip(*fields).zip(judges).collect();
    opinions.sort_by_key(|(_, judge)| judge.is_none());
    let opinions = opinions.into_iter().map(|((name, field), judge)| {
        let mut known = quote!(#runtime::__private::Cause::of(#name).failure(#name));
        if !may_borrow(field, generics) {
            known = quote!(#runtime::__private::registered(#name, #known));
        }
        judge.as_ref().map_or(known.clone(), |judge| quote_spanned!(judge.span()=> #runtime::__private::judged_with(#name, #judge, #known)))
    });
    let known = quote!(#runtime::__private::first_opinion([#(#opinions),*]));
    let failure = match mark {
        Some(Mark::Transient) => quote!(#known.with_verdict(#runtime::Verdict::Transient)),
        Some(Mark::Permanent) => quote!(#known.with_verdict(#runtime::Verdict::Permanent)),
        Some(Mark::After(index, field)) => {
            let mut wait = names[*index].clone();
            wait.set_span(wait.span().located_at(field.ty.span()));
            quote_spanned!(wait.span()=> #runtime::__private::after(#wait, #known))
        }
        None => known,
    };
    quote!(#path { #(#members: ref #names),* } => #failure,)
}

/// Only a type that borrows nothing can be looked up at run time.
fn may_borrow(field: &syn::Field, generics: &Generics) -> bool {
    let lifetimes = generics.lifetimes().map(|parameter| &parameter.lifetime.ident);
    let mut parameters = lifetimes.chain(generics.type_params().map(|parameter| &parameter.ident));
    let named = words(field.ty.to_token_stream());
    parameters.any(|parameter| named.iter().any(|word| word == parameter || word == "Self"))
}

/// Requires `Classify` of each generic field that decides, which would otherwise pass as unknown.
fn with_bounds(input: &DeriveInput, model: &Model<'_>) -> Generics {
    let runtime = &model.runtime;
    let mut generics = input.generics.clone();
    for case in model.cases.iter().filter(|case| case.mark.is_none()) {
        let unjudged = case.fields.iter().zip(&case.judges).filter(|(_, judge)| judge.is_none());
        for (field, _) in unjudged.filter(|(field, _)| case.fields.len() == 1 || is_source(field)) {
            let ty = &field.ty;
            let names = |name| words(ty.to_token_stream()).contains(name);
            if input.generics.type_params().any(|parameter| names(&parameter.ident))
                && !names(&input.ident)
            {
                generics.make_where_clause().predicates.push(parse_quote!(#ty: #runtime::Classify));
            }
        }
    }
    generics
}

fn is_source(field: &Field) -> bool {
    let marks_source = |path: &syn::Path| path.is_ident("source") || path.is_ident("from");
    field.ident.as_ref().is_some_and(|name| name == "source")
        || field.attrs.iter().any(|attribute| marks_source(attribute.path()))
}

/// Makes the type known behind `dyn Error`. Of a generic type only the default form has a name.
fn registration(input: &DeriveInput, runtime: &TokenStream) -> Option<TokenStream> {
    let name = &input.ident;
    let mut lifetimes = Vec::new();
    for parameter in &input.generics.params {
        match parameter {
            GenericParam::Lifetime(_) => lifetimes.push(quote!('static)),
            GenericParam::Type(parameter) if parameter.default.is_some() => {}
            GenericParam::Const(parameter) if parameter.default.is_some() => {}
            _ => return None,
        }
    }
    Some(quote!(#runtime::__register!(#name<#(#lifetimes),*>);))
}
