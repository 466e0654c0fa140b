//! The mistakes that only show with the options and the function side by side.

use super::body::{KEY, Mentions};
use super::config::{Claim, Config};
use super::function::Function;
use crate::errors::Errors;
use proc_macro2::TokenStream;
use syn::{Expr, Type};

pub fn check(config: &Config, function: &Function, errors: &mut Errors) {
    check_signature(function, errors);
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
        Claim::Idempotent => {
            if let Some((method, tokens)) = mentions.writes.first() {
                let message = format!(
                    "a repeated {method} can apply twice; replace `idempotent` with `key = \
                     order.id` and send `idempotency_key`, or say why it is safe, such as \
                     `idempotent = \"a search that only reads\"`"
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
        Claim::Key(..) | Claim::IdempotentWithReason | Claim::Faulty => {}
    }
}

fn check_signature(function: &Function, errors: &mut Errors) {
    const NO_RESULT: &str = "`#[retry]` needs a `Result` to tell failure from success; return \
                             one, such as `anyhow::Result<T>`";
    let signature = &function.signature;
    if !function.is_async() {
        let message = "`#[retry]` waits without blocking, so it needs an `async fn`, or a function \
                       that ends in one `async move { .. }` block";
        errors.add(signature.fn_token, message);
        return;
    }
    match function.output() {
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
                && Mentions::of(quote::ToTokens::to_token_stream(&call.mac))
                    .names()
                    .all(|name| name.is_empty() || call.mac.path.is_ident(name))
        }
        _ => false,
    }
}
