//! The mistakes that only show with the options and the function side by side.

use super::body::{KEY, Mentions};
use super::config::{Claim, Config, Hedge, OnInterrupt};
use super::function::{Form, Function};
use super::kinds::{Kind, name_and_kind};
use super::writes::Write;
use crate::errors::Errors;
use crate::tokens::words;
use proc_macro2::TokenStream;
use quote::ToTokens;
use retry_rules::Field;
use syn::{Expr, Type};

pub fn check(config: &Config, function: &Function, errors: &mut Errors) {
    check_signature(config, function, errors);
    check_hedge(config, function, errors);
    if let (OnInterrupt::None(none), Some(_)) = (&config.on_interrupt, &config.breaker) {
        let message = "an open breaker refuses a call before it has an error of its own, so `breaker` needs a \
                       way to make one; write `on_interrupt = |interrupted| ..`, or remove `breaker`";
        errors.add(none, message);
    }
    // Code around the retried block may build the request or copy the key.
    let whole = function.wrapper.as_ref().map(|_| Mentions::of(function.block.stream()));
    let mentions = whole.as_ref().unwrap_or(&function.body.mentions);
    match &config.claim {
        Claim::Missing => errors.add(
            TokenStream::new(),
            "a retry can repeat work that the server has already done, such as a charge; add \
             `idempotent` if running this body twice does no harm, or `key = order.id` and send \
             `idempotency_key` with the request",
        ),
        Claim::Idempotent if function.is_read_only() => {}
        Claim::Idempotent => {
            if let Some(Write { method, tokens }) = mentions.writes.first() {
                let message = format!(
                    "a repeated {method} can apply twice; replace `idempotent` with `key = \
                     order.id` and send `idempotency_key`; if it only reads, as a search or a token \
                     request does, put `#[observe(read_only)]` on the function that sends it; or say why \
                     a repeat is safe with `idempotent = \"reason\"`"
                );
                errors.add(tokens, message);
            }
        }
        Claim::Key(_, key) if is_constant(key) => errors.add(
            key,
            "a literal key is the same for every call, so the server would take all of them for \
             one; use a value that names this write, such as `key = order.id`",
        ),
        Claim::Key(option, _) if mentions.usage(KEY).is_none() => errors.add(
            option,
            "the body never uses `idempotency_key`, so the server can't tell a retry from a new \
             write; send it, such as with `.header(\"Idempotency-Key\", idempotency_key)`",
        ),
        Claim::Key(..) => {
            let (writes, uses) = (mentions.writes.len(), mentions.count(KEY));
            if let Some(Write { tokens, .. }) = mentions.writes.first().filter(|_| writes > uses) {
                let times = if uses == 1 { "once".to_owned() } else { format!("{uses} times") };
                let message = format!(
                    "the body makes {writes} writes but uses `idempotency_key` {times}, so a retry would apply \
                     one of them twice; give each its own key, such as `idempotency_key.part(\"refund\")`, \
                     or move one that only reads to a helper with `#[observe(read_only)]`"
                );
                errors.add(tokens, message);
            }
        }
        Claim::IdempotentWithReason | Claim::Faulty => {}
    }
}

fn check_hedge(config: &Config, function: &Function, errors: &mut Errors) {
    let Some(Hedge { option, .. }) = &config.hedge else { return };
    if matches!(config.claim, Claim::Key(..)) {
        errors.add(
            option,
            "`hedge` runs the body twice at once, which is only for reads; remove `hedge` or `key`",
        );
    }
    if !function.is_async() {
        errors.add(option, "`hedge` can't run code that blocks its thread twice at once; make it async, or remove `hedge`");
    }
    let message = "`hedge` runs the body twice at once, so the runs can't share this mutably; return what the body reads instead";
    for input in &function.signature.inputs {
        let (name, kind) = name_and_kind(input, &function.signature.generics);
        let is_mutable = matches!(
            kind,
            Kind::Mutable | Kind::PinnedMutable | Kind::OptionalMutable | Kind::Callback
        );
        if is_mutable && function.body.mentions.usage(&name).is_some() {
            errors.add(input, message);
        }
    }
    if let Some(resumed) = config.resumes.first() {
        errors.add(resumed, message);
    }
}

fn check_signature(config: &Config, function: &Function, errors: &mut Errors) {
    const NO_RESULT: &str = "`#[retry]` needs a `Result` to tell failure from success; return \
                             one, such as `anyhow::Result<T>`";
    let signature = &function.signature;
    let arguments = words(signature.inputs.to_token_stream());
    for name in config
        .resumes
        .iter()
        .filter(|name| function.form == Form::Item && !arguments.contains(name))
    {
        errors.add(name, format!("`resumes` names arguments, but there is no `{name}`"));
    }
    if !function.is_async() {
        if words(signature.output.to_token_stream())
            .iter()
            .any(|word| word.to_string().ends_with("Future"))
        {
            let message = "`#[retry]` can retry a future only if the function ends in one `async move { .. }` \
                           block; write that, or an `async fn`";
            return errors.add(signature.fn_token, message);
        }
        if let Some(timeout) = config.written.limit(Field::Timeout) {
            let message = "`timeout` can't cut code that blocks its thread; set a timeout on the client or \
                           the socket instead";
            errors.add(timeout, message);
        }
    }
    match function.output() {
        None if function.form != Form::Item => {}
        None => errors.add(&signature.ident, NO_RESULT),
        Some(output) if is_never_result(&output) => errors.add(output, NO_RESULT),
        Some(_) => {}
    }
}

/// Any other path may be an alias, which is left to the type checker.
fn is_never_result(ty: &Type) -> bool {
    !matches!(ty, Type::Path(_) | Type::Macro(_) | Type::Group(_) | Type::Paren(_))
}

/// Whether `expression` is made only of literals and conversions.
fn is_constant(expression: &Expr) -> bool {
    const CONVERSIONS: [&str; 6] = ["to_string", "to_owned", "into", "from", "new", "digest"];
    let converts = |name: &syn::Ident| CONVERSIONS.iter().any(|conversion| name == conversion);
    match expression {
        Expr::Lit(_) => true,
        Expr::Group(inner) => is_constant(&inner.expr),
        Expr::Paren(inner) => is_constant(&inner.expr),
        Expr::Reference(inner) => is_constant(&inner.expr),
        Expr::Unary(inner) => is_constant(&inner.expr),
        Expr::Array(array) => array.elems.iter().all(is_constant),
        Expr::MethodCall(call) => converts(&call.method) && is_constant(&call.receiver),
        Expr::Call(call) => {
            let Expr::Path(function) = &*call.func else { return false };
            let path: Vec<_> =
                function.path.segments.iter().map(|segment| &segment.ident).collect();
            matches!(path[..], [.., owner, name] if (owner == "String" || owner == "IdempotencyKey") && converts(name))
                && call.args.iter().all(is_constant)
        }
        Expr::Macro(call) => {
            (call.mac.path.is_ident("format") || call.mac.path.is_ident("concat"))
                && Mentions::of(call.mac.to_token_stream())
                    .names()
                    .all(|name| name.is_empty() || call.mac.path.is_ident(name))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests;
