//! Writes the options that a call is made from: the constant ones, and those evaluated for each call.

use super::Emitter;
use crate::attribute::config::{Budget, Claim, KeyIn, Name};
use crate::tokens::first_span;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Expr;

impl Emitter<'_> {
    /// Evaluates `key`, `policy`, `budget`, `breaker` and `name`, once each.
    pub(super) fn options(&self) -> TokenStream {
        let Self { config, private, .. } = self;
        let (runtime, span) = (&config.runtime, Span::mixed_site());
        let mut statements = TokenStream::new();
        if let Claim::Key(_, key) = &config.claim {
            let key = self.borrowed(key);
            statements.extend(quote_spanned!(span=> let key = #private::key(#key);));
        }
        if let Some(policy) = &config.policy {
            let policy = self.borrowed(policy);
            statements.extend(quote_spanned!(span=> let policy = #private::policy(#policy);));
        }
        if let Budget::Given(budget) = &config.budget {
            statements.extend(self.handle("budget", budget, &quote!(#runtime::Budget)));
        }
        if let Some(breaker) = &config.breaker {
            statements.extend(self.handle("breaker", breaker, &quote!(#runtime::Breaker)));
        }
        if let Name::Computed(name) = &config.name {
            let name = self.borrowed(name);
            statements.extend(
                quote_spanned!(span=> let name = ::std::string::ToString::to_string(#name);),
            );
        }
        statements
    }

    /// Borrows a budget or a breaker where no attempt can get in the way, and clones it elsewhere.
    fn handle(&self, name: &str, value: &TokenStream, ty: &TokenStream) -> TokenStream {
        let name = Ident::new(name, Span::mixed_site());
        let root = syn::parse2(value.clone()).ok().and_then(|place| root(&place));
        let can_borrow =
            !self.is_eager && root.is_some_and(|root| !self.arguments.exclusive.contains(&root));
        let value = self.borrowed(value);
        if can_borrow {
            quote!(let #name: &#ty = #value;)
        } else {
            quote!(let #name = <#ty as ::core::clone::Clone>::clone(#value);)
        }
    }

    fn site(&self) -> TokenStream {
        let Self { config, function, private, .. } = self;
        let settings = config.written.settings(private, None);
        let name = if let Name::Literal(name) = &config.name { quote!(#name) } else { quote!("") };
        let traits = [
            (matches!(config.budget, Budget::None), quote!(NO_BUDGET)),
            (!function.is_async(), quote!(BLOCKING)),
            (config.has_hook(), quote!(HOOK)),
            (matches!(config.claim, Claim::IdempotentWithReason), quote!(REASON)),
        ];
        let traits = traits.into_iter().filter(|(has, _)| *has).map(|(_, name)| name);
        let places = config.key_in.iter().map(|place| match place {
            KeyIn::Field(name) => quote!(#private::KeyIn::Field(#name)),
            KeyIn::Body => quote!(#private::KeyIn::Body),
            KeyIn::Transaction => quote!(#private::KeyIn::Transaction),
        });
        let key_in = (!config.key_in.is_empty()).then(|| quote!(.with_key_in(&[#(#places),*])));
        quote!({
            static SITE: #private::Site = #private::Site::new(#name, #settings, 0 #(| #private::Site::#traits)*) #key_in;
            &SITE
        })
    }

    /// A statement that gathers the options which are not constants, and where the call finds them.
    pub(super) fn overrides(&self) -> (TokenStream, TokenStream) {
        let Self { config, private, .. } = self;
        let (span, site) = (Span::mixed_site(), self.site());
        let given = [
            ("policy", config.policy.is_some()),
            ("budget", matches!(config.budget, Budget::Given(_))),
            ("breaker", config.breaker.is_some()),
            ("key", matches!(config.claim, Claim::Key(..))),
            ("name", matches!(config.name, Name::Computed(_))),
            ("hedger", config.hedge.is_some()),
        ];
        if given.iter().all(|(_, is_given)| !is_given) {
            return (TokenStream::new(), quote!(#private::Source::Site(#site)));
        }
        let fields = given.map(|(name, is_given)| {
            let name = Ident::new(name, span);
            if is_given {
                quote!(#name: #private::Some(&#name))
            } else {
                quote!(#name: #private::None)
            }
        });
        let hedger = config.hedge.as_ref().map(|hedge| {
            let delay = hedge.delay.map_or(quote!(#private::None), |delay| quote!(#private::Some(#delay)));
            quote_spanned! {span=>
                let hedger = { static HEDGER: #private::Hedger = #private::Hedger::new(#delay); &HEDGER };
            }
        });
        (
            quote_spanned!(span=> #hedger let overrides = #private::Overrides { site: #site, #(#fields),* };),
            quote_spanned!(span=> #private::Source::Borrowed(&overrides)),
        )
    }

    /// A reference to an option's value, whose type errors point at the option.
    fn borrowed(&self, value: &impl ToTokens) -> TokenStream {
        let value = self.expression(value);
        quote_spanned!(first_span(&value)=> &#value)
    }
}

/// The variable or static at the root of a plain place, such as `self` in `&self.limits.budget`.
fn root(place: &Expr) -> Option<String> {
    match place {
        Expr::Path(path) => Some(path.path.to_token_stream().to_string()),
        Expr::Field(field) => root(&field.base),
        Expr::Reference(reference) => root(&reference.expr),
        _ => None,
    }
}
