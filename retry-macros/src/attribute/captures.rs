//! Checks the variables around a block as a function's arguments are checked.

use crate::tokens::words;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Item, Macro, PatIdent, Token};

/// Methods that take a function, whose name would have no type by itself if it is generic.
const ADAPTORS: [&str; 9] =
    ["map", "and_", "or_", "then", "filter", "flat", "for_each", "inspect", "unwrap_or"];

/// Statements for inside the attempt, and for after it, when the variables' types are known.
#[derive(Default)]
pub struct Checks {
    pub in_attempt: TokenStream,
    pub after_attempt: TokenStream,
}

#[derive(Default)]
struct Uses {
    /// Each variable that may be read from or written to, and whether it certainly is.
    variables: Vec<(Ident, bool)>,
    bound: Vec<Ident>,
}

pub fn check(block: &impl ToTokens, resumed: &[Ident], private: &TokenStream) -> Checks {
    let (mut uses, mut checks) = (Uses::default(), Checks::default());
    if let Ok(mut block) = syn::parse2::<Block>(block.to_token_stream()) {
        uses.visit_block_mut(&mut block);
    }
    for (name, is_changed) in uses
        .variables
        .iter()
        .filter(|(name, _)| !uses.bound.contains(name) && !resumed.contains(name))
    {
        let span = Span::mixed_site().located_at(name.span());
        let mut shared = quote_spanned!(span=> &#name);
        if *is_changed {
            shared = quote_spanned!(span=> #private::lent(#shared));
        } else {
            checks.in_attempt.extend(quote_spanned! {span=>
                let _attempts_would_share_its_position_unless_it_resumes = #private::Captured::of(&#name).freeze(&#name);
            });
        }
        checks
            .after_attempt
            .extend(quote_spanned!(span=> if false { #private::Shared::of(#shared).check(); }));
    }
    checks
}

impl Uses {
    fn add(&mut self, expression: &Expr, is_changed: bool) {
        let Expr::Path(path) = expression else { return };
        let is_variable = |name: &&Ident| {
            !name.to_string().starts_with(char::is_uppercase) && *name != super::body::KEY
        };
        let Some(name) = path.path.get_ident().filter(is_variable) else { return };
        match self.variables.iter_mut().find(|(known, _)| known == name) {
            Some((_, known)) => *known |= is_changed,
            None => self.variables.push((name.clone(), is_changed)),
        }
    }
}

impl VisitMut for Uses {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        match expression {
            Expr::Reference(reference) if reference.mutability.is_some() => {
                self.add(&reference.expr, true);
            }
            Expr::Call(call) => call.args.iter().for_each(|argument| self.add(argument, false)),
            Expr::MethodCall(call) => {
                let method = call.method.to_string();
                self.add(&call.receiver, method.starts_with("write_"));
                if !ADAPTORS.iter().any(|adaptor| method.contains(adaptor)) {
                    call.args.iter().for_each(|argument| self.add(argument, false));
                }
            }
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expression);
    }

    fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
        self.bound.push(binding.ident.clone());
        visit_mut::visit_pat_ident_mut(self, binding);
    }

    fn visit_item_mut(&mut self, item: &mut Item) {
        match item {
            Item::Fn(function) => self.bound.push(function.sig.ident.clone()),
            Item::Use(import) => self.bound.extend(words(import.to_token_stream())),
            _ => {}
        }
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        match call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated) {
            Ok(mut arguments) if !call.tokens.to_string().starts_with("let ") => {
                let is_write = call.path.is_ident("write") || call.path.is_ident("writeln");
                arguments
                    .first()
                    .into_iter()
                    .filter(|_| is_write)
                    .for_each(|target| self.add(target, true));
                arguments.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            }
            // It may bind any name in it.
            _ if call.tokens.to_string().contains("let ") => {
                self.bound.extend(words(call.tokens.clone()));
            }
            _ => {}
        }
    }
}
