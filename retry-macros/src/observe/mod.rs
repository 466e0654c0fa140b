//! Shows a body's requests and responses to the runtime. `__private::pass` tells what is inserted.
//!
//! Method names only say where to look. The types decide, so any other type's method is untouched.

pub mod receiver;

use crate::tokens::{
    Edit, ends_with_dot, ends_with_path_separator, group_of, is_punct, is_word, path_start,
    rebuild, statement,
};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use receiver::Receiver;

const SENDS: [&str; 2] = ["send", "commit"];
const READS: [&str; 9] = [
    "status",
    "headers",
    "error_for_status",
    "error_for_status_ref",
    "json",
    "text",
    "bytes",
    "chunk",
    "bytes_stream",
];
/// Macros that show their tokens to people.
const QUOTING: [&str; 7] = [
    "assert",
    "assert_eq",
    "assert_ne",
    "debug_assert",
    "debug_assert_eq",
    "debug_assert_ne",
    "ensure",
];
/// Macros whose tokens are no code, and items that can't hold the inserted calls.
const LITERAL: [&str; 3] = ["stringify", "quote", "cfg"];
const CLOSED_ITEMS: [&str; 4] = ["const", "static", "mod", "macro_rules"];

/// The import that the edits need and the edited block, or `None` if it has nothing to observe.
pub fn block(block: &Group, private: &TokenStream) -> Option<(TokenStream, Group)> {
    let edited = Observer { private, hoisted: None }.inside(block)?;
    Some((quote!(use #private::pass::*;), edited))
}

struct Observer<'a> {
    private: &'a TokenStream,
    /// Within a macro that shows its tokens: the statements that go before it instead.
    hoisted: Option<TokenStream>,
}

impl Observer<'_> {
    fn inside(&mut self, group: &Group) -> Option<Group> {
        rebuild(group, &mut |done, token, after| self.edit(done, token, after))
    }

    fn edit(&mut self, done: &mut Vec<TokenTree>, token: &TokenTree, after: &[TokenTree]) -> Edit {
        match token {
            TokenTree::Group(group) => self.group(done, group),
            TokenTree::Ident(_) if ends_with_dot(done) && !is_closed(done) => {
                self.method(done, token, after)
            }
            _ if is_word(token, &["error_for_status"]) && ends_with_path_separator(done) => {
                as_function(done, token)
            }
            _ => Edit::Keep,
        }
    }

    fn group(&mut self, done: &mut Vec<TokenTree>, group: &Group) -> Edit {
        match &done[..] {
            _ if is_closed(done) => Edit::Skip,
            [.., hash] if is_punct(hash, '#') => Edit::Skip,
            [.., name, bang] if is_punct(bang, '!') && is_word(name, &LITERAL) => Edit::Skip,
            [before @ .., name, bang]
                if is_punct(bang, '!') && is_word(name, &QUOTING) && self.hoisted.is_none() =>
            {
                let start = path_start(before);
                // What is bound inside the macro has no name before it.
                let binds = group.stream().to_string().replace("||", "").contains(['|', '{']);
                if binds || group.delimiter() == Delimiter::Brace {
                    return Edit::Keep;
                }
                self.hoisted = Some(TokenStream::new());
                let edited = self.inside(group).unwrap_or_else(|| group.clone());
                match self.hoisted.take().filter(|looks| !looks.is_empty()) {
                    Some(looks) => {
                        let call: TokenStream = done.drain(start..).collect();
                        done.extend(quote!(({ #looks #call #edited })));
                    }
                    None => done.push(edited.into()),
                }
                Edit::Replaced(0)
            }
            _ => Edit::Keep,
        }
    }

    fn method(&mut self, done: &mut Vec<TokenTree>, name: &TokenTree, after: &[TokenTree]) -> Edit {
        let is_execute = is_word(name, &["execute"]);
        let Some((turbofish, arguments)) =
            call(after).filter(|_| is_execute || is_word(name, &SENDS) || is_word(name, &READS))
        else {
            return Edit::Keep;
        };
        let argument = is_execute.then(|| Argument::of(arguments)).flatten();
        if argument.is_none() && (is_execute || !arguments.stream().is_empty()) {
            return Edit::Keep;
        }
        let span = Span::mixed_site().located_at(name.span());
        let (dot, taken) = (done.len() - 1, turbofish.len() + 1);
        let step = match (Receiver::of(&done[..dot]), argument) {
            (Receiver::Place(start), argument) => {
                let place: TokenStream = done[start..dot].iter().cloned().collect();
                let replacement = if is_word(name, &READS) {
                    let look = quote_spanned!(span=> #place.__retry_peek().__retry_response());
                    if let Some(hoisted) = &mut self.hoisted {
                        hoisted.extend(quote!(#look;));
                        return Edit::Keep;
                    }
                    quote_spanned!(span=> #look.then(#place.#name #(#turbofish)* #arguments))
                } else {
                    self.send_from_place(
                        &place,
                        name,
                        argument.map(|argument| (argument, arguments)),
                        span,
                    )
                };
                done.truncate(start);
                done.extend(replacement);
                return Edit::Replaced(taken);
            }
            (Receiver::Value, Some(_)) => quote_spanned!(span=> __retry_pass().__retry_client()),
            (Receiver::Value, None) if is_word(name, &SENDS) => {
                quote_spanned!(span=> __retry_pass().__retry_request())
            }
            (Receiver::Value, None) if has_just_looked(&done[..dot]) => return Edit::Keep,
            (Receiver::Value, None) => quote_spanned!(span=> __retry_pass().__retry_response()),
            _ if is_word(name, &["error_for_status"]) => {
                quote_spanned!(span=> __retry_pass().__retry_response())
            }
            _ if is_word(name, &["error_for_status_ref"]) => {
                quote_spanned!(span=> __retry_peek().__retry_reference())
            }
            _ => return Edit::Keep,
        };
        done.extend(quote_spanned!(span=> #step.#name));
        Edit::Replaced(0)
    }

    fn send_from_place(
        &mut self,
        place: &TokenStream,
        name: &TokenTree,
        argument: Option<(Argument, &Group)>,
        span: Span,
    ) -> TokenStream {
        let private = self.private;
        let either = |split: TokenStream, own: TokenStream, passed: TokenStream| {
            quote_spanned! {span=>
                match #place.#split {
                    #[allow(unreachable_code)]
                    #private::Err(other) => { other.enter(); other.pass(#place.#name(#own)) }
                    #private::Ok(known) => known.#name(#passed),
                }
            }
        };
        let execute = |request: TokenStream| {
            // As a receiver, a `&mut` is lent again and not moved.
            let passed = quote_spanned!(span=> #request.__retry_pass().0);
            either(quote_spanned!(span=> __retry_peek().__retry_client()), request, passed)
        };
        let choice = match argument {
            None => either(
                quote_spanned!(span=> __retry_take()),
                TokenStream::new(),
                TokenStream::new(),
            ),
            Some((Argument::Place(request), _)) => execute(request),
            // As a scrutinee, its temporaries live as long as they did.
            Some((Argument::Value, written)) => {
                let value = self.inside(written).unwrap_or_else(|| written.clone());
                let value = Argument::tokens(&value);
                let call = execute(quote_spanned!(span=> request));
                quote_spanned!(span=> match (#(#value)*,) { (request,) => #call })
            }
        };
        quote_spanned!(span=> (#choice))
    }
}

/// The one argument of an `execute`, if it could be a request.
enum Argument {
    Place(TokenStream),
    Value,
}

impl Argument {
    fn tokens(arguments: &Group) -> Vec<TokenTree> {
        let mut tokens: Vec<_> = arguments.stream().into_iter().collect();
        tokens.pop_if(|last| is_punct(last, ','));
        tokens
    }

    fn of(arguments: &Group) -> Option<Self> {
        let tokens = Self::tokens(arguments);
        let has = |tokens: &[TokenTree], sign| tokens.iter().any(|token| is_punct(token, sign));
        // `Box::new(|x| ..)` needs the method's own signature to type its closure.
        let wraps_closure = matches!(&tokens[..], [callee @ .., _, TokenTree::Group(last)]
            if !ends_with_dot(callee) && has(&Self::tokens(last), '|'));
        match Receiver::of(&tokens) {
            _ if wraps_closure || [',', '|', '&'].iter().any(|&sign| has(&tokens, sign)) => None,
            Receiver::Place(0) => Some(Self::Place(tokens.into_iter().collect())),
            Receiver::Value => Some(Self::Value),
            _ => None,
        }
    }
}

/// The turbofish and the arguments that `after` starts with.
fn call(after: &[TokenTree]) -> Option<(&[TokenTree], &Group)> {
    let has_turbofish =
        matches!(after, [colon, _, angle, ..] if is_punct(colon, ':') && is_punct(angle, '<'));
    let mut depth = 0;
    let end = after.iter().enumerate().position(|(index, token)| {
        let is_arrow = index > 0 && is_punct(&after[index - 1], '-');
        depth += i32::from(is_punct(token, '<')) - i32::from(is_punct(token, '>') && !is_arrow);
        !has_turbofish || (depth == 0 && index > 2 && !is_punct(token, '>'))
    })?;
    Some((&after[..end], group_of(&after[end], Delimiter::Parenthesis)?))
}

fn is_closed(before: &[TokenTree]) -> bool {
    let statement = statement(before);
    let is_type = |index: usize| {
        index > 0
            && matches!(&statement[index - 1], sign if is_punct(sign, '\'') || is_punct(sign, '*') || is_word(sign, &["raw"]))
    };
    statement
        .iter()
        .enumerate()
        .any(|(index, token)| is_word(token, &CLOSED_ITEMS) && !is_type(index))
}

/// Whether `before` ends with `.error_for_status()?`, which leaves nothing new to see.
fn has_just_looked(before: &[TokenTree]) -> bool {
    matches!(before, [.., name, _, question] if is_punct(question, '?') && is_word(name, &["error_for_status"]))
}

/// `.and_then(Response::error_for_status)`
fn as_function(done: &mut Vec<TokenTree>, name: &TokenTree) -> Edit {
    if !matches!(&done[..], [.., owner, _, _] if is_word(owner, &["Response"])) {
        return Edit::Keep;
    }
    let (start, span) = (path_start(done), Span::mixed_site().located_at(name.span()));
    done.truncate(done.len() - "::".len());
    let owner: TokenStream = done.drain(start..).collect();
    let function = quote_spanned!(span=> |response: #owner| response.__retry_pass().__retry_response().#name());
    done.push(Group::new(Delimiter::Parenthesis, function).into());
    Edit::Replaced(0)
}
