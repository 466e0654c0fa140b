//! Writes the loop. It holds no retry logic, and nothing here can fail.

use super::arguments::Arguments;
use super::body::{KEY, Mentions};
use super::config::{Budget, Claim, Config, Name};
use super::edits;
use super::function::Function;
use crate::options::is_punct;
use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Expr;

/// Functions that make a key which no later attempt could make again.
const RANDOM_SOURCES: [&str; 5] = ["new_v4", "now_v7", "random", "rng", "nanoid"];

pub fn retrying(config: &Config, mut function: Function) -> TokenStream {
    let runtime = &config.runtime;
    let private = quote!(#runtime::__private);
    let has_key = matches!(config.claim, Claim::Key(..));
    let arguments = Arguments::plan(&mut function, has_key, &private);
    let is_async_trait = function.wrapper.as_ref().is_some_and(|wrapper| wrapper.is_async_trait);
    // Options are evaluated up front where they may borrow what the returned future must not.
    let is_eager = function.signature.asyncness.is_none() && !is_async_trait;
    let emitter =
        Emitter { config, function: &function, arguments, private, is_async_trait, is_eager };

    let (options, retry_loop) = (emitter.options(), emitter.retry_loop());
    let statements = match function.wrapper.take() {
        None => quote!(#options #retry_loop),
        Some(wrapper) if is_eager => {
            let rest = wrapper.around(retry_loop);
            quote!(#options #rest)
        }
        Some(wrapper) => wrapper.around(quote!(#options #retry_loop)),
    };
    function.with_body(&statements)
}

/// The function without a loop, for beside an error, so that the error stays the only one.
pub fn unchanged(config: &Config, function: &Function) -> TokenStream {
    let runtime = &config.runtime;
    let statements = function.block.stream();
    let is_argument = function.signature.inputs.to_token_stream().to_string().contains(KEY);
    let binds_key = !is_argument || matches!(config.claim, Claim::Key(..));
    let key = Mentions::of(statements.clone()).span(KEY).filter(|_| binds_key).map(|span| {
        let name = Ident::new(KEY, span);
        quote!(let #name = #runtime::__private::placeholder_key();)
    });
    function.with_body(&quote!(#key #statements))
}

struct Emitter<'a> {
    config: &'a Config,
    function: &'a Function,
    arguments: Arguments,
    private: TokenStream,
    is_async_trait: bool,
    is_eager: bool,
}

impl Emitter<'_> {
    /// Evaluates `key`, `policy`, `budget`, `breaker` and `name`, once each.
    fn options(&self) -> TokenStream {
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

    fn retry_loop(&self) -> TokenStream {
        let Self { config, function, private, .. } = self;
        let Arguments { before_loop, before_attempt, in_attempt, after_attempt, .. } =
            &self.arguments;
        let span = Span::mixed_site();
        let output = function.output().into_token_stream();
        let site = self.site();
        let (overrides, overridden) = self.overrides();
        let (bind_key, key) = self.key();
        let (import, body) = self.body();

        let at_output = span.located_at(first_span(&output));
        let tool = |name: &str, option: Option<&TokenStream>| {
            let Some(option) = option else {
                let name = Ident::new(name, at_output);
                return quote_spanned!(at_output=> types.#name());
            };
            let at_option = span.located_at(first_span(option));
            let (name, option) =
                (Ident::new(&format!("{name}_with"), at_option), self.expression(option));
            quote_spanned!(at_option=> types.#name(#option))
        };
        let errors = tool("errors", config.when.as_ref());
        let values = tool("values", config.until.as_ref());
        let interrupts = tool("interrupts", config.on_interrupt.as_ref());
        // Only this needs a `Result`, so rustc reports its absence once, at the return type.
        let attempt = quote_spanned! {at_output=>
            call.attempt(async {
                #in_attempt
                if false { return #private::typed::<#output>(); }
                #body
            }).await
        };

        quote_spanned! {span=>
            #import
            #before_loop
            #bind_key
            #overrides
            let mut call = #private::Retry::new(#site, #overridden);
            loop {
                #before_attempt
                let (outcome, types, returned) = #attempt;
                #after_attempt
                if let #private::Some(result) = call.finish(
                    outcome, #key, #errors, #values, #interrupts, types.text(), types.store(),
                ) {
                    break returned(result);
                }
            }
        }
    }

    fn site(&self) -> TokenStream {
        let Self { config, private, .. } = self;
        let settings = config.written.settings(private, None);
        let name = if let Name::Literal(name) = &config.name { quote!(#name) } else { quote!("") };
        let is_keyed = matches!(config.claim, Claim::Key(..));
        let has_budget = !matches!(config.budget, Budget::None);
        quote!({
            static SITE: #private::Site = #private::Site::new(#name, #settings, #is_keyed, #has_budget);
            &SITE
        })
    }

    /// A statement that gathers the options which are not constants, and an `Option` of them.
    fn overrides(&self) -> (TokenStream, TokenStream) {
        let Self { config, private, .. } = self;
        let span = Span::mixed_site();
        let given = [
            ("policy", config.policy.is_some()),
            ("budget", matches!(config.budget, Budget::Given(_))),
            ("breaker", config.breaker.is_some()),
            ("name", matches!(config.name, Name::Computed(_))),
        ];
        if given.iter().all(|(_, is_given)| !is_given) {
            return (TokenStream::new(), quote!(#private::None));
        }
        let fields = given.map(|(name, is_given)| {
            let name = Ident::new(name, span);
            if is_given {
                quote!(#name: #private::Some(&#name))
            } else {
                quote!(#name: #private::None)
            }
        });
        (
            quote_spanned!(span=> let overrides = #private::Overrides { #(#fields),* };),
            quote_spanned!(span=> #private::Some(&overrides)),
        )
    }

    /// A statement that shows the body its key, and an `Option` of the key.
    fn key(&self) -> (TokenStream, TokenStream) {
        let (private, span) = (&self.private, Span::mixed_site());
        let Claim::Key(_, key) = &self.config.claim else {
            return (TokenStream::new(), quote!(#private::None));
        };
        let name =
            Ident::new(KEY, self.function.body.mentions.span(KEY).unwrap_or_else(Span::call_site));
        let words = key.to_token_stream().to_string();
        let is_random = words
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| RANDOM_SOURCES.contains(&word));
        (
            quote_spanned!(span=> let #name = #private::begin_write(&key, #is_random);),
            quote_spanned!(span=> #private::Some(&key)),
        )
    }

    /// The import that the body's edits need, and the edited body.
    fn body(&self) -> (Option<TokenStream>, Group) {
        let (body, private) = (&self.function.body, &self.private);
        let noted =
            body.mentions.checks_status.then(|| edits::note_responses(&body.block)).flatten();
        let import = noted.as_ref().map(|_| quote!(use #private::pass::*;));
        let mut block = noted.unwrap_or_else(|| body.block.clone());
        // Around one expression, the user's own braces would now raise `unused_braces`.
        if !block.stream().into_iter().any(|token| is_punct(&token, ';')) {
            block.set_span(Span::call_site().located_at(block.span()));
        }
        (import, if self.arguments.renames_self { edits::rename_self(&block) } else { block })
    }

    /// An option's expression as one operand, fit to stand in the function's body.
    fn expression(&self, value: &impl ToTokens) -> TokenStream {
        let tokens = value.to_token_stream();
        let span = Span::call_site().located_at(first_span(&tokens));
        let mut group = Group::new(Delimiter::Parenthesis, tokens);
        group.set_span(span);
        if self.is_async_trait { edits::rename_self(&group) } else { group }.into_token_stream()
    }

    /// A reference to an option's value, whose type errors point at the option.
    fn borrowed(&self, value: &impl ToTokens) -> TokenStream {
        let value = self.expression(value);
        quote_spanned!(first_span(&value)=> &#value)
    }
}

fn first_span(tokens: &TokenStream) -> Span {
    tokens.clone().into_iter().next().map_or_else(Span::call_site, |token| token.span())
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
