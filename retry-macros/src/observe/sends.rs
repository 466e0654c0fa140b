//! The edits of a call that may send a request or commit a transaction.

use super::receiver::{self, Receiver};
use crate::tokens::{ends_with_path_separator, is_punct, is_word};
use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::Expr;

#[derive(Clone, Copy, PartialEq)]
enum Method {
    /// `send()` or `commit()`, which take their receiver by value.
    Send,
    Execute,
    Transaction,
}

/// One call of such a method, with the edits inside its arguments already made.
pub struct Send<'a> {
    method: Method,
    name: &'a TokenTree,
    turbofish: &'a [TokenTree],
    arguments: Vec<Expr>,
    private: &'a TokenStream,
    /// Hygienic, and at the method's name.
    span: Span,
}

/// The tokens that take the place of those from `start` on, and whether they hold the `.await` too.
pub struct Replacement {
    pub start: usize,
    pub tokens: TokenStream,
    pub is_awaited: bool,
}

pub fn is_method(name: &TokenTree) -> bool {
    is_word(name, &["send", "commit", "execute", "transaction"])
}

impl<'a> Send<'a> {
    pub fn parse(
        name: &'a TokenTree,
        turbofish: &'a [TokenTree],
        arguments: &Group,
        private: &'a TokenStream,
    ) -> Option<Self> {
        let arguments = crate::tokens::arguments(arguments)?;
        let method = match name.to_string().as_str() {
            "execute" => Method::Execute,
            "transaction" => Method::Transaction,
            _ => Method::Send,
        };
        let span = Span::mixed_site().located_at(name.span());
        Some(Self { method, name, turbofish, arguments, private, span })
    }

    /// Whether these could be the arguments, after the receiver, of the method that is watched.
    fn fits(&self, arguments: &[Expr]) -> bool {
        match (self.method, arguments) {
            (Method::Send, []) | (Method::Transaction, [_]) => true,
            (Method::Execute, [request]) => may_be_request(request),
            _ => false,
        }
    }

    /// `before.name(..)`, where an `.await` follows if it `is_awaited`.
    pub fn as_method(&self, before: &[TokenTree], is_awaited: bool) -> Option<Replacement> {
        if !self.fits(&self.arguments) {
            return None;
        }
        let Self { name, turbofish, arguments, span, .. } = self;
        let call = quote_spanned!(*span=> .#name #(#turbofish)* (#(#arguments),*));
        let unawaited = |start, tokens| Some(Replacement { start, tokens, is_awaited: false });
        match (Receiver::of(before), self.method) {
            (Receiver::Value, Method::Send) => unawaited(
                before.len(),
                quote_spanned!(*span=> .__retry_pass().__retry_request() #call),
            ),
            (Receiver::Value, Method::Execute) => {
                let find = self.find_client();
                unawaited(
                    before.len(),
                    quote_spanned!(*span=> .__retry_pass() #find.__retry_client() #call),
                )
            }
            (Receiver::Place(start), Method::Send | Method::Execute) => {
                unawaited(start, self.on_place(&before[start..]))
            }
            _ => {
                let start = receiver::start(before)?;
                let receiver = &before[start..];
                if let (Method::Execute, Some(end)) = (self.method, receiver::end_of_root(receiver))
                {
                    return unawaited(
                        start,
                        self.on_part_of_value(&receiver[..end], &receiver[end..], &call),
                    );
                }
                let receiver = quote!(#(#receiver)*);
                let original = quote!(#receiver #call);
                Some(Replacement {
                    start,
                    tokens: self.unevaluated(&receiver, &original, &call, is_awaited),
                    is_awaited,
                })
            }
        }
    }

    /// `before::name(receiver, ..)`. Another type's function may take a request too, so the path must
    /// name the type.
    pub fn as_function(&self, before: &[TokenTree], is_awaited: bool) -> Option<Replacement> {
        let (receiver, rest) = self.arguments.split_first().filter(|(_, rest)| self.fits(rest))?;
        let start = owner_start(before, self.name)?;
        let Self { name, turbofish, arguments, span, .. } = self;
        let path = &before[start..];
        let original = quote_spanned!(*span=> #(#path)* #name #(#turbofish)* (#(#arguments),*));
        let call = quote_spanned!(*span=> .#name(#(#rest),*));
        let receiver = quote_spanned!(*span=> (#receiver));
        Some(Replacement {
            start,
            tokens: self.unevaluated(&receiver, &original, &call, is_awaited),
            is_awaited,
        })
    }

    /// Asks whether the receiver's `execute` is a client's.
    fn find_client(&self) -> TokenStream {
        let private = self.private;
        quote_spanned! {self.span=>
            .__retry_find(|it| (it.client(), if false {
                #[allow(unused_imports)]
                use #private::pass::Reach as _;
                ::core::unreachable!();
                #[allow(unreachable_code)]
                #private::Some(it.get().execute(#private::pass::never()))
            } else {
                #private::None
            }))
        }
    }

    fn on_place(&self, place: &[TokenTree]) -> TokenStream {
        let Self { name, turbofish, private, span, .. } = self;
        let either = |choice: TokenStream, own: TokenStream, passed: TokenStream| {
            quote_spanned! {*span=>
                match #(#place)* #choice {
                    #[allow(unreachable_code)]
                    #private::Err(other) => { other.enter(); other.pass(#(#place)*.#name #(#turbofish)* (#own)) }
                    #private::Ok(known) => known.#name(#passed),
                }
            }
        };
        let execute = |request: TokenStream, whole: TokenStream| {
            let find = self.find_client();
            // As a receiver, a `&mut` is lent again and not moved.
            let passed = quote_spanned!(*span=> #whole.__retry_pass().0);
            either(quote_spanned!(*span=> .__retry_peek() #find.__retry_choice()), request, passed)
        };
        let choice = match self.arguments.first() {
            None => either(
                quote_spanned!(*span=> .__retry_take()),
                TokenStream::new(),
                TokenStream::new(),
            ),
            Some(request @ (Expr::Path(_) | Expr::Field(_) | Expr::Index(_))) => {
                execute(request.to_token_stream(), request.to_token_stream())
            }
            Some(request @ (Expr::Unary(_) | Expr::Paren(_) | Expr::Group(_)))
                if is_place(request) =>
            {
                execute(request.to_token_stream(), quote_spanned!(*span=> (#request)))
            }
            // As a scrutinee, its temporaries live as long as they did.
            Some(value) => {
                let call =
                    execute(quote_spanned!(*span=> request), quote_spanned!(*span=> request));
                quote_spanned!(*span=> match (#value,) { (request,) => #call })
            }
        };
        quote_spanned!(*span=> (#choice))
    }

    /// `f().http.execute(..)`. As a scrutinee, the value lives as long as it did.
    fn on_part_of_value(
        &self,
        value: &[TokenTree],
        part: &[TokenTree],
        call: &TokenStream,
    ) -> TokenStream {
        let place: Vec<_> = [Ident::new("whole", self.span).into()]
            .into_iter()
            .chain(part.iter().cloned())
            .collect();
        let inner = if Receiver::of(&place) == Receiver::Place(0) {
            self.on_place(&place)
        } else {
            self.unevaluated(&quote!(#(#place)*), &quote!(#(#place)* #call), call, false)
        };
        quote_spanned!(self.span=> (match &mut (#(#value)*) { whole => #inner }))
    }

    /// Makes either the `original` call or the watched `call`, by the type of `receiver`. An `.await`
    /// goes into the arms, since their temporaries end with them.
    fn unevaluated(
        &self,
        receiver: &TokenStream,
        original: &TokenStream,
        call: &TokenStream,
        is_awaited: bool,
    ) -> TokenStream {
        let Self { private, span, .. } = self;
        let awaited = is_awaited.then(|| quote_spanned!(*span=> .await));
        let (arm, watched) = match self.method {
            Method::Send => (
                quote_spanned!(*span=> ty.request().arm()),
                quote_spanned!(*span=> ty.request().watch(#receiver)),
            ),
            Method::Transaction => (
                quote_spanned!(*span=> ty.connection().arm()),
                quote_spanned!(*span=> ty.connection().watch(#receiver.__retry_lend())),
            ),
            Method::Execute => {
                let find = self.find_client();
                (
                    quote_spanned!(*span=> ty.client() #find.__retry_arm()),
                    quote_spanned!(*span=> #receiver.__retry_peek() #find.__retry_client()),
                )
            }
        };
        quote_spanned! {*span=> ({
            let ty = #private::pass::unevaluated::Type::NEW;
            if false { ty.of(&#receiver) }
            #[allow(unreachable_code)]
            match #arm {
                #private::Err(other) => { other.enter(); other.pass(#original #awaited) }
                #private::Ok(known) => { known.enter(); known.pass(#watched #call #awaited) }
            }
        })}
    }
}

/// Where the path starts that `before` ends with, if it names a type that has `method`.
pub fn owner_start(before: &[TokenTree], method: &TokenTree) -> Option<usize> {
    let owners: &[&str] = match method.to_string().as_str() {
        "send" => &["RequestBuilder"],
        "commit" => &["Transaction"],
        "execute" => &["Client", "ClientWithMiddleware"],
        _ => {
            &["Connection", "PgConnection", "MySqlConnection", "SqliteConnection", "AnyConnection"]
        }
    };
    if !ends_with_path_separator(before) {
        return None;
    }
    let path: Vec<_> = before.iter().chain([method]).cloned().collect();
    let statement = before.iter().rposition(|token| is_punct(token, ';')).map_or(0, |end| end + 1);
    before[statement..].iter().find(|token| is_word(token, owners))?;
    let start = receiver::start(&path)?;
    before[start..].iter().any(|token| is_word(token, owners)).then_some(start)
}

fn is_place(expression: &Expr) -> bool {
    match expression {
        Expr::Paren(inner) => is_place(&inner.expr),
        Expr::Group(inner) => is_place(&inner.expr),
        Expr::Unary(unary) => matches!(unary.op, syn::UnOp::Deref(_)),
        other => matches!(other, Expr::Path(_) | Expr::Field(_) | Expr::Index(_)),
    }
}

fn may_be_request(argument: &Expr) -> bool {
    match argument {
        Expr::Closure(_)
        | Expr::Reference(_)
        | Expr::Lit(_)
        | Expr::Array(_)
        | Expr::Tuple(_)
        | Expr::Async(_) => false,
        // `Box::new(|x| ..)` needs the method's own signature to type its closure.
        Expr::Call(call) => !matches!(call.args.iter().collect::<Vec<_>>()[..], [Expr::Closure(_)]),
        Expr::Group(inner) => may_be_request(&inner.expr),
        _ => true,
    }
}
