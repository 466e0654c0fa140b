//! Shows a body's requests and responses to the runtime. `__private::pass` tells what is inserted.
//!
//! Method names only say where to look. The types decide, so any other type's method is untouched.

pub mod function;
pub mod receiver;
mod sends;

use crate::tokens::{
    Edit, ends_with_dot, ends_with_path_separator, group_of, is_punct, is_word, path_start,
    rebuild, statement,
};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use receiver::Receiver;
use sends::Send;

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
    Some((quote!(use #private::pass::methods::*;), edited))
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
            TokenTree::Ident(_) if !(ends_with_dot(done) || ends_with_path_separator(done)) => {
                Edit::Keep
            }
            _ if sends::is_method(token) && !is_closed(done) => {
                self.send(done, token, after).unwrap_or(Edit::Keep)
            }
            _ if is_word(token, &["execute_with_extensions"]) && !is_closed(done) => {
                self.hand_over(done, token, after).unwrap_or(Edit::Keep)
            }
            _ if is_word(token, &READS) && ends_with_dot(done) && !is_closed(done) => {
                self.read(done, token, after)
            }
            _ if is_word(token, &["error_for_status"]) && !ends_with_dot(done) => {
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

    fn send(
        &mut self,
        done: &mut Vec<TokenTree>,
        name: &TokenTree,
        after: &[TokenTree],
    ) -> Option<Edit> {
        let Some((turbofish, written)) = call(after) else { return send_as_value(done, name) };
        let arguments = self.inside(written).unwrap_or_else(|| written.clone());
        let taken = turbofish.len() + 1;
        let is_awaited = matches!(&after[taken..], [dot, word, ..] if is_punct(dot, '.') && is_word(word, &["await"]));
        let replacement = Send::parse(name, turbofish, &arguments, self.private).and_then(
            |send| match &done[..] {
                [before @ .., _] if ends_with_dot(done) => send.as_method(before, is_awaited),
                path => send.as_function(path, is_awaited),
            },
        )?;
        done.truncate(replacement.start);
        done.extend(replacement.tokens);
        Some(Edit::Replaced(if replacement.is_awaited { taken + 2 } else { taken }))
    }

    /// Shows only the request, which is the last argument but one. It counts as sent from then on.
    fn hand_over(
        &mut self,
        done: &mut Vec<TokenTree>,
        name: &TokenTree,
        after: &[TokenTree],
    ) -> Option<Edit> {
        let written = group_of(after.first()?, Delimiter::Parenthesis)?;
        let edited = self.inside(written).unwrap_or_else(|| written.clone());
        let arguments = crate::tokens::arguments(&edited)?;
        let [client @ .., request, extensions] = &arguments[..] else { return None };
        let span = Span::mixed_site().located_at(name.span());
        done.extend(quote_spanned!(span=> #name(#(#client,)* (#request).__retry_pass().__retry_sent(), #extensions)));
        Some(Edit::Replaced(1))
    }

    fn read(&mut self, done: &mut Vec<TokenTree>, name: &TokenTree, after: &[TokenTree]) -> Edit {
        let Some((turbofish, arguments)) =
            call(after).filter(|(_, arguments)| arguments.stream().is_empty())
        else {
            return Edit::Keep;
        };
        let (span, dot) = (Span::mixed_site().located_at(name.span()), done.len() - 1);
        let step = match Receiver::of(&done[..dot]) {
            Receiver::Place(start) => {
                let place: TokenStream = done[start..dot].iter().cloned().collect();
                let look = quote_spanned!(span=> #place.__retry_peek().__retry_response());
                if let Some(hoisted) = &mut self.hoisted {
                    hoisted.extend(quote!(#look;));
                    return Edit::Keep;
                }
                done.truncate(start);
                done.extend(
                    quote_spanned!(span=> #look.then(#place.#name #(#turbofish)* #arguments)),
                );
                return Edit::Replaced(turbofish.len() + 1);
            }
            Receiver::Value if has_just_looked(&done[..dot]) => return Edit::Keep,
            Receiver::Other if is_word(name, &["error_for_status_ref"]) => {
                quote_spanned!(span=> __retry_peek().__retry_reference())
            }
            Receiver::Other if !is_word(name, &["error_for_status"]) => return Edit::Keep,
            Receiver::Value | Receiver::Other => {
                quote_spanned!(span=> __retry_pass().__retry_response())
            }
        };
        done.extend(quote_spanned!(span=> #step.#name));
        Edit::Replaced(0)
    }
}

/// `.map(RequestBuilder::send)`
fn send_as_value(done: &mut Vec<TokenTree>, name: &TokenTree) -> Option<Edit> {
    let start = sends::owner_start(done, name).filter(|_| is_word(name, &["send"]))?;
    let span = Span::mixed_site().located_at(name.span());
    done.truncate(done.len() - "::".len());
    let owner: Vec<_> = done.drain(start..).collect();
    let owner = match &owner[..] {
        [open, inside @ .., _] if is_punct(open, '<') => inside,
        plain => plain,
    };
    done.extend(quote_spanned!(span=> (|request: #(#owner)*| request.__retry_pass().__retry_request().#name())));
    Some(Edit::Replaced(0))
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
