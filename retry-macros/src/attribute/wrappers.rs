//! Finds the async block to retry inside code that must run only once.
//!
//! That code is the user's own in a function that returns a future, or what `#[async_trait]` and
//! `#[instrument]` made, when they expanded first.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Block, Expr, ExprAsync, Local, Pat, Signature, Stmt};

pub struct Wrapper {
    block: Block,
    returns_future: bool,
    /// Whether `#[async_trait]` made it, which renames `self` and moves patterns into the block.
    pub is_async_trait: bool,
}

impl Wrapper {
    /// The wrapper and the block inside it, if `block` has a known form.
    pub fn peel(signature: &Signature, block: &Group) -> Option<(Self, Group)> {
        let returns_future = signature.asyncness.is_none();
        let is_span = |token| matches!(token, TokenTree::Ident(name) if name == INSTRUMENTED);
        if !returns_future && !block.stream().into_iter().any(is_span) {
            return None;
        }
        let block = syn::parse2(block.to_token_stream()).ok()?;
        let mut wrapper = Self { block, returns_future, is_async_trait: false };
        let found = wrapper.find()?;
        let (is_async_trait, retried) = (found.is_async_trait, found.retried.to_token_stream());
        wrapper.is_async_trait = is_async_trait;
        Some((wrapper, syn::parse2(retried).ok()?))
    }

    /// The `let`s that come before the retried block, which hold what the block may capture.
    pub fn locals(&mut self) -> Vec<&mut Local> {
        self.find().map(|found| found.locals).unwrap_or_default()
    }

    /// The wrapper's statements, with `statements` in place of the retried block's.
    pub fn around(mut self, statements: TokenStream) -> TokenStream {
        if let Some(found) = self.find() {
            found.retried.stmts = vec![Stmt::Expr(Expr::Verbatim(statements), None)];
        }
        let statements = self.block.stmts;
        quote!(#(#statements)*)
    }

    fn find(&mut self) -> Option<Found<'_>> {
        let mut found =
            Found { retried: &mut self.block, locals: Vec::new(), is_async_trait: false };
        if self.returns_future {
            found = found.enter(|last| returned_async_block(expression(last)?))?;
        }
        while let Some(index) = position(found.retried, INSTRUMENTED) {
            found.retried = instrumented_block(&mut found.retried.stmts[index])?;
        }
        if let Some(index) = position(found.retried, "__ret").filter(|_| self.returns_future) {
            let (before, rest) = found.retried.stmts.split_at_mut(index);
            found.locals.extend(before.iter_mut().filter_map(local));
            let Expr::Block(body) = expression(&mut rest[0])? else { return None };
            found.retried = &mut body.block;
            found.is_async_trait = true;
        }
        Some(found)
    }
}

const INSTRUMENTED: &str = "__tracing_instrument_future";

struct Found<'a> {
    retried: &'a mut Block,
    locals: Vec<&'a mut Local>,
    is_async_trait: bool,
}

impl<'a> Found<'a> {
    fn enter(mut self, inner: fn(&'a mut Stmt) -> Option<&'a mut ExprAsync>) -> Option<Self> {
        let (last, before) = self.retried.stmts.split_last_mut()?;
        self.locals.extend(before.iter_mut().filter_map(local));
        let future = inner(last)?;
        // The loop borrows what the body used to consume, so the block has to own it.
        future.capture.get_or_insert_default();
        Some(Self { retried: &mut future.block, ..self })
    }
}

fn returned_async_block(returned: &mut Expr) -> Option<&mut ExprAsync> {
    const SAME_OUTPUT: [&str; 4] = ["boxed", "boxed_local", "instrument", "in_current_span"];
    match returned {
        Expr::Async(future) => Some(future),
        Expr::Call(call) if is_pin(&call.func) => returned_async_block(call.args.first_mut()?),
        Expr::MethodCall(call) if SAME_OUTPUT.iter().any(|name| call.method == name) => {
            returned_async_block(&mut call.receiver)
        }
        Expr::Group(group) => returned_async_block(&mut group.expr),
        Expr::Return(early) => returned_async_block(early.expr.as_mut()?),
        _ => None,
    }
}

fn is_pin(function: &Expr) -> bool {
    matches!(function, Expr::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == "pin"))
}

/// The user's block in `let __tracing_instrument_future = async move { .. }`. With `err` or `ret`
/// it is one level down, awaited by the first statement.
fn instrumented_block(statement: &mut Stmt) -> Option<&mut Block> {
    fn awaited(block: &mut Block) -> Option<&mut Block> {
        let awaited = match expression(block.stmts.first_mut()?)? {
            Expr::Match(choice) => &mut *choice.expr,
            other => other,
        };
        let Expr::Await(awaited) = awaited else { return None };
        let Expr::Async(future) = &mut *awaited.base else { return None };
        Some(&mut future.block)
    }
    let Expr::Async(future) = expression(statement)? else { return None };
    if awaited(&mut future.block).is_some() {
        awaited(&mut future.block)
    } else {
        Some(&mut future.block)
    }
}

/// Where `block` has a `let` of this name.
fn position(block: &Block, name: &str) -> Option<usize> {
    block.stmts.iter().position(|statement| {
        let Stmt::Local(local) = statement else { return false };
        let pattern = if let Pat::Type(typed) = &local.pat { &*typed.pat } else { &local.pat };
        matches!(pattern, Pat::Ident(binding) if binding.ident == name)
    })
}

fn local(statement: &mut Stmt) -> Option<&mut Local> {
    if let Stmt::Local(local) = statement { Some(local) } else { None }
}

/// The statement's expression, or the value of its `let`.
fn expression(statement: &mut Stmt) -> Option<&mut Expr> {
    match statement {
        Stmt::Expr(expression, _) => Some(expression),
        Stmt::Local(local) => Some(&mut local.init.as_mut()?.expr),
        _ => None,
    }
}
