//! Gives every attempt the arguments as the caller passed them.
//!
//! A macro sees no types, so `__private::Argument` picks between a `Clone` type and any other.

use super::body::{KEY, Mentions, Usage};
use super::captures::{self, Checks};
use super::config::{Claim, Config};
use super::edits::SELF_ALIAS;
use super::function::{Form, Function};
use super::kinds::{Kind, kind_of, name_and_kind};
use crate::tokens::words;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, FnArg, Pat, PatIdent, Token};

/// Statements for each place in the loop.
#[derive(Default)]
pub struct Arguments {
    pub before_loop: TokenStream,
    pub before_attempt: TokenStream,
    pub in_attempt: TokenStream,
    pub after_attempt: TokenStream,
    /// Whether the body has to call `self` by its alias.
    pub renames_self: bool,
    /// The arguments that an attempt may move or borrow mutably.
    pub exclusive: Vec<String>,
}

struct Planner<'a> {
    arguments: Arguments,
    mentions: &'a Mentions,
    private: &'a TokenStream,
    config: &'a Config,
    /// Names that a later binding has taken.
    shadowed: Vec<Ident>,
}

impl Arguments {
    /// Plans the statements, and adds or removes `mut` on bindings as they require.
    pub fn plan(function: &mut Function, config: &Config, private: &TokenStream) -> Self {
        if function.form != Form::Item {
            let Checks { in_attempt, after_attempt } =
                captures::check(&function.block, &config.resumes, private);
            return Self { in_attempt, after_attempt, ..Self::default() };
        }
        let Function { signature, wrapper, body, .. } = function;
        let mut planner = Planner {
            arguments: Self::default(),
            mentions: &body.mentions,
            private,
            config,
            shadowed: Vec::new(),
        };
        let generics = &signature.generics;
        let kinds: Vec<_> =
            signature.inputs.iter().map(|input| name_and_kind(input, generics)).collect();

        // Last to first, so that only the binding that the body sees is handled.
        for local in wrapper.iter_mut().flat_map(|wrapper| wrapper.locals()).rev() {
            let source = local.init.as_ref().map(|init| init.expr.to_token_stream().to_string());
            let moved_argument = kinds.iter().find(|(name, _)| Some(name) == source.as_ref());
            let (pattern, kind) = match &mut local.pat {
                Pat::Type(typed) => (&mut *typed.pat, kind_of(&typed.ty, generics)),
                pattern => (pattern, moved_argument.map_or(Kind::Borrowing, |&(_, kind)| kind)),
            };
            planner.pattern(pattern, kind, &local.attrs, false);
        }
        for (input, &(_, kind)) in signature.inputs.iter_mut().zip(&kinds) {
            match input {
                FnArg::Typed(typed) => {
                    planner.pattern(&mut typed.pat, kind, &typed.attrs, kind.is_owned());
                }
                FnArg::Receiver(receiver) => {
                    let name = Ident::new("self", receiver.self_token.span);
                    planner.binding(&name, &mut receiver.mutability, kind, &TokenStream::new());
                }
            }
        }
        planner.arguments
    }
}

impl Planner<'_> {
    fn pattern(
        &mut self,
        pattern: &mut Pat,
        kind: Kind,
        attributes: &[Attribute],
        owns_parts: bool,
    ) {
        let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
        let cfg = quote!(#(#conditions)*);
        if let Pat::Ident(PatIdent { ident, mutability, by_ref: None, .. }) = pattern {
            return self.binding(ident, mutability, kind, &cfg);
        }
        let mut visit = |part: &mut PatIdent| {
            // `None` and other constants parse as bindings too.
            if part.by_ref.is_some() || part.ident.to_string().starts_with(char::is_uppercase) {
                return;
            }
            if owns_parts || part.mutability.is_some() {
                return self.binding(&part.ident, &mut part.mutability, Kind::Owned, &cfg);
            }
            // The part may be bound by reference, and then `mut` in the pattern would be an error.
            let (name, mut mutability) = (&part.ident, None);
            self.binding(name, &mut mutability, Kind::Borrowing, &cfg);
            if mutability.is_some() {
                self.arguments.before_loop.extend(quote!(#cfg let #mutability #name = #name;));
            }
        };
        EachBinding(&mut visit).visit_pat_mut(pattern);
    }

    fn binding(
        &mut self,
        name: &Ident,
        mutability: &mut Option<Token![mut]>,
        kind: Kind,
        cfg: &TokenStream,
    ) {
        let text = name.unraw().to_string();
        if !matches!(kind, Kind::Copy | Kind::Lent) || mutability.is_some() {
            self.arguments.exclusive.push(text.clone());
        }
        let Some(usage) = self.mentions.usage(&text) else { return };
        if self.shadowed.contains(name)
            || (matches!(self.config.claim, Claim::Key(..)) && text == KEY)
        {
            return;
        }
        if cfg.is_empty() {
            self.shadowed.push(name.clone());
        }
        let span = Span::mixed_site().located_at(name.span());
        let binding = Binding { name, usage, cfg, span };
        let is_resumed = self
            .config
            .resumes
            .iter()
            .any(|resumed| resumed == name || (resumed == "self" && name == SELF_ALIAS));
        if !is_resumed {
            self.refuse_stream(&binding, kind);
        }
        // The future of `stop_on` may borrow it for the whole call.
        let is_watched =
            self.config.stop_on.as_ref().is_some_and(|signal| words(signal.clone()).contains(name));
        match kind {
            _ if self.config.hedge.is_some() => self.share(&binding, mutability, kind),
            Kind::Mutable | Kind::PinnedMutable | Kind::OptionalMutable => {
                self.reborrow(&binding, mutability, kind);
            }
            Kind::Callback => {
                mutability.get_or_insert(Token![mut](span));
                let lent = if usage == Usage::Whole {
                    quote_spanned!(span=> mut #name)
                } else {
                    quote!(_)
                };
                self.arguments
                    .in_attempt
                    .extend(quote_spanned!(span=> #cfg let #lent = &mut #name;));
            }
            _ if is_resumed || is_watched => {}
            _ if mutability.is_some() && name != "self" => self.copy(&binding, mutability),
            Kind::Copy | Kind::Lent => {}
            Kind::Borrowing | Kind::Owned | Kind::OptionalOwned => {
                self.restore(&binding, mutability, kind);
            }
        }
    }

    /// A reader or a writer that is not copied for each attempt keeps its position.
    fn refuse_stream(&mut self, binding: &Binding<'_>, kind: Kind) {
        let (&Binding { name, cfg, span, .. }, private) = (binding, self.private);
        let probe = match kind {
            Kind::Copy | Kind::Callback => return,
            Kind::Lent => quote_spanned!(span=> #private::Lent::of(&#name)),
            Kind::OptionalMutable | Kind::OptionalOwned => {
                quote_spanned!(span=> #private::Shared::of(#private::content(&#name)))
            }
            _ => quote_spanned!(span=> #private::Shared::of(&#name)),
        };
        self.arguments.before_loop.extend(quote_spanned!(span=> #cfg if false { #probe.check(); }));
    }

    /// A body may drop an argument to let go of what it holds, which the spare copy would keep.
    fn refuse_drop(&mut self, binding: &Binding<'_>, spare: &Ident) {
        let (cfg, name) = (binding.cfg, binding.name.to_string());
        if let Some(span) = self.mentions.dropped(&name).filter(|_| name != "self") {
            let span = Span::mixed_site().located_at(span);
            self.arguments
                .before_attempt
                .extend(quote_spanned!(span=> #cfg #spare.outlive_drop();));
        }
    }

    /// Lends what is behind a `&mut` to one attempt, which may then move the loan.
    fn reborrow(
        &mut self,
        binding: &Binding<'_>,
        mutability: &mut Option<Token![mut]>,
        kind: Kind,
    ) {
        let &Binding { name, usage, cfg, span } = binding;
        let declared = mutability.take().filter(|_| name != SELF_ALIAS || kind != Kind::Mutable);
        let loan = match kind {
            Kind::PinnedMutable => quote_spanned!(span=> #name.as_mut()),
            Kind::OptionalMutable => {
                quote_spanned!(span=> #name.as_mut().map(|inner| &mut **inner))
            }
            _ => quote_spanned!(span=> &mut *#name),
        };
        if kind != Kind::Mutable {
            *mutability = Some(Token![mut](span));
        }
        let lent = if name != "self" {
            quote!(#declared #name)
        } else if (usage == Usage::Whole || kind != Kind::Mutable) && !self.mentions.formats_self {
            self.arguments.renames_self = true;
            let alias = Ident::new(SELF_ALIAS, name.span());
            quote!(#declared #alias)
        } else {
            quote!(_)
        };
        self.arguments.in_attempt.extend(quote_spanned!(span=> #cfg let #lent = #loan;));
    }

    /// Gives each run of a hedged body its own clone of what it may consume or change.
    fn share(&mut self, binding: &Binding<'_>, mutability: &mut Option<Token![mut]>, kind: Kind) {
        let (&Binding { name, usage, cfg, span }, private) = (binding, self.private);
        let is_lent = usage == Usage::Borrowed || matches!(kind, Kind::Copy | Kind::Lent);
        let statement = match mutability.take_if(|_| name != "self") {
            Some(declared) => {
                quote_spanned!(span=> #cfg let #declared #name = #private::fresh_copy(&#name).into_inner();)
            }
            None if is_lent || name == "self" => return,
            None => {
                quote_spanned!(span=> #cfg let #name = #private::Argument::of(&#name).share(&#name);)
            }
        };
        self.arguments.in_attempt.extend(statement);
    }

    /// Gives each attempt its own copy of a `mut` argument.
    fn copy(&mut self, binding: &Binding<'_>, mutability: &mut Option<Token![mut]>) {
        let (&Binding { name, cfg, span, .. }, private) = (binding, self.private);
        let mut declared = mutability.take();
        // A hook changes the original, for later attempts. Either `mut` may then be unused.
        if self.config.on_retry.as_ref().is_some_and(|hook| words(hook.clone()).contains(name)) {
            declared = Some(Token![mut](span));
            *mutability = declared;
        }
        let spare = self.spare(span);
        self.arguments.before_attempt.extend(quote_spanned! {span=>
            #cfg let #spare = #private::fresh_copy(&#name);
        });
        self.refuse_drop(binding, &spare);
        self.arguments.in_attempt.extend(quote_spanned! {span=>
            #cfg let #declared #name = #spare.into_inner();
        });
    }

    /// Lets the body borrow or consume an argument, and then puts it back as it was.
    fn restore(&mut self, binding: &Binding<'_>, mutability: &mut Option<Token![mut]>, kind: Kind) {
        let (&Binding { name, usage, cfg, span }, private) = (binding, self.private);
        // With the user's span, rustc's errors about the binding say its name.
        let is_declared_mut = mutability.replace(Token![mut](name.span())).is_some();
        let spare = self.spare(span);
        let Arguments { before_attempt, in_attempt, after_attempt, .. } = &mut self.arguments;
        // Captured by `&mut`, an argument that is `Send` but not `Sync` keeps the future `Send`.
        in_attempt.extend(quote_spanned!(span=> #cfg let _ = &mut #name;));
        if is_declared_mut {
            before_attempt
                .extend(quote_spanned!(span=> #cfg let #spare = #private::fresh_copy(&#name);));
            after_attempt.extend(quote_spanned!(span=> #cfg { #name = #spare.into_inner(); }));
        } else if usage != Usage::Borrowed {
            before_attempt.extend(quote_spanned! {span=>
                #cfg let #spare = #private::Argument::of(&#name).spare(&#name);
            });
            after_attempt.extend(quote_spanned! {span=>
                #cfg match #spare.take() {
                    #private::Ok(fresh) => #name = fresh,
                    #private::Err(original) => original.keep(),
                }
            });
        }
        // The `mut` that was added must not let the body change what can't be put back.
        if usage != Usage::Borrowed && kind.is_owned() && !is_declared_mut {
            in_attempt.extend(quote_spanned! {span=>
                #cfg let _not_clone_so_attempts_must_not_change_it = #private::Argument::of(&#name).freeze(&#name);
            });
        }
        self.refuse_drop(binding, &spare);
    }

    fn spare(&self, span: Span) -> Ident {
        format_ident!("spare{}", self.arguments.exclusive.len(), span = span)
    }
}

struct Binding<'a> {
    name: &'a Ident,
    usage: Usage,
    cfg: &'a TokenStream,
    /// Hygienic, and at the argument, so that errors point there.
    span: Span,
}

struct EachBinding<'a>(&'a mut dyn FnMut(&mut PatIdent));

impl VisitMut for EachBinding<'_> {
    fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
        (self.0)(binding);
        visit_mut::visit_pat_ident_mut(self, binding);
    }
}
