//! Writes the loop. It holds no retry logic, and nothing here can fail.

mod options;

use super::arguments::Arguments;
use super::body::{KEY, Mentions};
use super::config::{Claim, Config, OnInterrupt};
use super::edits;
use super::function::{Form, Function};
use crate::observe;
use crate::tokens::{first_span, is_punct};
use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, Stmt};

pub fn retrying(config: &Config, mut function: Function) -> TokenStream {
    let runtime = &config.runtime;
    let private = quote!(#runtime::__private);
    let arguments = Arguments::plan(&mut function, config, &private);
    let is_async_trait = function.wrapper.as_ref().is_some_and(|wrapper| wrapper.is_async_trait);
    // Options are evaluated up front where they may borrow what the returned future must not.
    let is_eager = function.signature.asyncness.is_none() && function.is_async() && !is_async_trait;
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
    let typed = function.output().filter(|_| function.form != Form::Item);
    let typed =
        typed.map(|output| quote!(if false { return #runtime::__private::typed::<#output>(); }));
    function.with_body(&quote!(#key #typed #statements))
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
    fn retry_loop(&self) -> TokenStream {
        let Self { config, private, .. } = self;
        let Arguments { before_loop, before_attempt, after_attempt, .. } = &self.arguments;
        let span = Span::mixed_site();
        let bind_key = self.bind_key();
        let (overrides, source) = self.overrides();
        let (import, body) = self.body();
        let (attempt, finish) = (self.attempt(&body), self.finish());
        let signal = config.stop_on.as_ref().map(|signal| {
            let signal = self.expression(signal);
            quote_spanned!(span=> let mut signal = #private::pin!(#private::IntoFuture::into_future(#signal));)
        });
        quote_spanned! {span=>
            #import
            #before_loop
            #bind_key
            #overrides
            #signal
            let mut call = #private::Call::new(#source);
            let mut kept = #private::None;
            loop {
                #before_attempt
                #attempt
                #after_attempt
                #finish
            }
        }
    }

    /// Waits if it is a retry, and runs the body.
    fn attempt(&self, body: &Group) -> TokenStream {
        let Self { config, function, private, .. } = self;
        let (span, at_output, in_attempt) =
            (Span::mixed_site(), self.at_output(), &self.arguments.in_attempt);
        let typed = function.output().map(
            |output| quote_spanned!(at_output=> if false { return #private::typed::<#output>(); }),
        );
        let can_interrupt = match config.on_interrupt {
            OnInterrupt::None(_) => quote!(|_| false),
            OnInterrupt::Given(_) => quote!(|_| true),
            _ if self.must_interrupt() => quote!(|_| true),
            _ => quote_spanned!(span=> |types| types.interrupts().is_some()),
        };
        let signal = if config.stop_on.is_some() {
            quote_spanned!(span=> signal.as_mut())
        } else {
            quote!(())
        };
        // Only this needs a `Result`, so rustc reports its absence once, at the return type.
        let rest = quote_spanned!(at_output=> #can_interrupt, #signal);
        let body = quote_spanned!(at_output=> { #in_attempt #typed #body });
        if !function.is_async() {
            return quote_spanned! {at_output=>
                let mut outcome = #private::None;
                let (types, returned) = call.attempt_blocking(&mut kept, &mut outcome, || #body, #rest);
            };
        }
        let attempt = if config.hedge.is_some() {
            quote_spanned!(at_output=> attempt_hedged(&mut kept, &overrides, || async #body, |types| types.values().is_error(), #rest))
        } else {
            quote_spanned!(at_output=> attempt(&mut kept, async #body, #rest))
        };
        quote_spanned!(at_output=> let (mut outcome, types, returned) = call.#attempt.await;)
    }

    /// Has the outcome judged, and leaves the loop if the call is over.
    fn finish(&self) -> TokenStream {
        let Self { config, function, private, .. } = self;
        let span = Span::mixed_site();
        let interrupts = match &config.on_interrupt {
            OnInterrupt::None(_) => self.by_type("no_interrupts"),
            OnInterrupt::Given(given) => {
                let (at, given) = self.function_option(given);
                quote_spanned!(at=> types.interrupts_with(&#given))
            }
            _ if self.must_interrupt() => self.by_type("required_interrupts"),
            _ => self.by_type("interrupts"),
        };
        let all = if config.stop_on.is_some() { "_all" } else { "" };
        let blocking = if function.is_async() { "" } else { "_blocking" };
        let store = self.by_type(&format!("store{all}{blocking}"));
        let errors = config.when.as_ref().map_or_else(
            || self.by_type("errors"),
            |when| {
                let (at, when) = self.function_option(when);
                quote_spanned!(at=> types.errors_with(&types.when(#when)))
            },
        );
        let mut values = self.by_type("values");
        if let Some((at, until)) = config.until.as_ref().map(|until| self.function_option(until)) {
            values = quote_spanned!(at=> #values.with(&types.until(#until)));
        }
        let judged = quote_spanned!(span=> #errors, #values, #interrupts, types.text(), #store);
        if !config.has_hook() {
            return quote_spanned!(span=> if call.finish(&mut kept, &mut outcome, #judged) { break returned(outcome); });
        }
        let on_give_up = config.on_give_up.as_ref().map(|hook| self.function_option(hook));
        let result = on_give_up.map_or(
            quote_spanned!(span=> end.result),
            |(at, hook)| quote_spanned!(at=> end.on_give_up(#hook)),
        );
        let on_retry = config.on_retry.as_ref().map(|hook| self.on_retry(hook));
        quote_spanned! {span=>
            let pause = match call.decide(&mut kept, outcome.take(), #judged) {
                #private::Break(end) => break returned(#private::Some(#result)),
                #private::Continue(pause) => pause,
            };
            #on_retry
            pause.keep(&mut kept, #store);
        }
    }

    /// Runs the hook before a wait, and leaves the loop if it ends the call.
    fn on_retry(&self, hook: &TokenStream) -> TokenStream {
        let Self { function, private, .. } = self;
        let (at_hook, closure) = self.function_option(hook);
        let mut hooked = quote_spanned!(at_hook=> call.call_hook(&pause, #closure));
        if function.is_async() && !ends_in_statement(hook) {
            hooked = quote_spanned! {at_hook=> {
                let (kind, given) = #private::Hooked::of(#hooked);
                match kind.split(&types, given) {
                    #private::Ok(result) => result,
                    #[allow(unreachable_code)]
                    #private::Err((arm, future)) => { arm.enter(); call.await_hook(future).await }
                }
            }};
        }
        quote_spanned! {at_hook=>
            let hooked = #hooked;
            if let #private::Some(result) = call.after_hook(hooked) { break returned(#private::Some(result)); }
        }
    }

    /// Whether the error must be one that `Interrupted` can become. No limit cuts blocking code.
    fn must_interrupt(&self) -> bool {
        match self.config.on_interrupt {
            OnInterrupt::ForLimit => self.function.is_async(),
            OnInterrupt::ForBreaker => true,
            _ => false,
        }
    }

    /// Asks `types` for what the result's types give.
    fn by_type(&self, name: &str) -> TokenStream {
        let name = Ident::new(name, self.at_output());
        quote_spanned!(name.span()=> types.#name())
    }

    /// A function that an option gives, and a hygienic span there for its type errors.
    fn function_option(&self, option: &TokenStream) -> (Span, TokenStream) {
        (Span::mixed_site().located_at(first_span(option)), self.expression(option))
    }

    fn at_output(&self) -> Span {
        let output = self.function.output().map(|output| first_span(&output.into_token_stream()));
        Span::mixed_site().located_at(output.unwrap_or(self.function.block.span()))
    }

    /// A statement that shows the body its key.
    fn bind_key(&self) -> Option<TokenStream> {
        let name =
            Ident::new(KEY, self.function.body.mentions.span(KEY).unwrap_or_else(Span::call_site));
        matches!(self.config.claim, Claim::Key(..))
            .then(|| quote_spanned!(Span::mixed_site()=> let #name = &key;))
    }

    /// The import that the body's edits need, and the edited body.
    fn body(&self) -> (Option<TokenStream>, Group) {
        let (written, private) = (&self.function.body.block, &self.private);
        let checked = (matches!(self.config.claim, Claim::Idempotent)
            && !self.function.is_read_only())
        .then(|| edits::require_numbers(written, private));
        let checked = checked.flatten().unwrap_or_else(|| written.clone());
        // Otherwise that attribute does it, after this one.
        let must_observe = !self.function.is_read_only();
        let (import, observed) =
            must_observe.then(|| observe::block(&checked, private)).flatten().unzip();
        let mut block = observed.unwrap_or(checked);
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
}

/// Whether a hook plainly gives no future. Its type need not be asked then, which one that only
/// panics doesn't have.
fn ends_in_statement(hook: &TokenStream) -> bool {
    let Ok(Expr::Closure(closure)) = syn::parse2(hook.clone()) else { return false };
    let is_plain = match &*closure.body {
        Expr::Block(body) => {
            !matches!(body.block.stmts.last(), Some(Stmt::Expr(tail, None)) if !matches!(tail, Expr::Macro(_)))
        }
        body => matches!(body, Expr::Macro(_)),
    };
    is_plain && closure.asyncness.is_none()
}
