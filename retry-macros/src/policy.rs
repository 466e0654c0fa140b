//! Reads and checks the options `max` to `statuses`, and expands `policy!`.

use crate::errors::Errors;
use crate::options::{self, Entry};
use crate::tokens::{is_punct, ungroup};
use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use retry_rules::{Field, Jitter, Settings};
use syn::Lit;
use syn::spanned::Spanned;

/// The policy options that were written, over the defaults.
pub struct Written {
    settings: Settings,
    /// Each option that was read, with the tokens to blame.
    fields: Vec<(Field, TokenStream)>,
    unreadable: Vec<Field>,
}

impl Written {
    pub fn read(entries: &[Entry], errors: &mut Errors) -> Self {
        let mut written =
            Self { settings: Settings::DEFAULT, fields: Vec::new(), unreadable: Vec::new() };
        for entry in entries {
            let Some(field) = Field::named(entry.name) else { continue };
            let value = entry.require_value(field.example(), errors).filter(|&value| {
                let read =
                    text_of(field, value).and_then(|text| written.settings.set(field, &text));
                read.map_err(|message| errors.add(value, message)).is_ok()
            });
            match value {
                Some(value) => written.fields.push((field, value.clone())),
                None => written.unreadable.push(field),
            }
        }
        written
    }

    /// The tokens of the option's value, if it was written as anything but `none`.
    pub fn limit(&self, field: Field) -> Option<&TokenStream> {
        let written = self.fields.iter().find(|(written, _)| *written == field);
        written.filter(|_| self.settings.show(field) != "none").map(|(_, value)| value)
    }

    pub fn check_rules(&self, errors: &mut Errors) {
        let schedule_is_known = !self.unreadable.iter().any(|field| {
            matches!(
                field,
                Field::Max | Field::Backoff | Field::Factor | Field::Jitter | Field::Deadline
            )
        });
        for rule in self.settings.broken_rules().into_iter().flatten() {
            let is_about_schedule = matches!(rule.fields[0], Field::Max | Field::Deadline);
            // A default that stands in for an unreadable value is not the user's mistake.
            if rule.fields.iter().any(|field| self.unreadable.contains(field))
                || (is_about_schedule && !schedule_is_known)
            {
                continue;
            }
            let blamed = rule.fields.iter().find_map(|blamed| {
                self.fields.iter().find(|(field, _)| field == blamed).map(|(_, value)| value)
            });
            errors.add(blamed, self.settings.explain(rule));
        }
    }

    /// An expression for these options over `parent`, or over the defaults.
    pub fn settings(&self, private: &TokenStream, parent: Option<TokenStream>) -> TokenStream {
        let parent = parent.unwrap_or_else(|| quote!(#private::Settings::DEFAULT));
        if self.fields.is_empty() {
            return parent;
        }
        let fields = self.fields.iter().map(|&(field, _)| self.field(field, private));
        quote!(#private::Settings { #(#fields,)* ..#parent })
    }

    fn field(&self, field: Field, private: &TokenStream) -> TokenStream {
        let Settings { max, base, cap, factor, timeout_growth, .. } = self.settings;
        let limit = |limit: Option<u64>| {
            if let Some(nanos) = limit {
                quote!(#private::Some(#nanos))
            } else {
                quote!(#private::None)
            }
        };
        let variant = |value: &dyn std::fmt::Debug| format_ident!("{}", format!("{value:?}"));
        match (field, self.settings.jitter) {
            (Field::Max, _) => quote!(max: #max),
            (Field::Base, _) => quote!(base: #base),
            (Field::Cap, _) => quote!(cap: #cap),
            (Field::Backoff, _) => {
                let backoff = variant(&self.settings.backoff);
                quote!(backoff: #private::Backoff::#backoff)
            }
            (Field::Factor, _) => quote!(factor: #factor),
            (Field::Jitter, Jitter::Added(added)) => {
                let (seconds, nanos) = (added.as_secs(), added.subsec_nanos());
                quote!(jitter: #private::Jitter::Added(#private::Duration::new(#seconds, #nanos)))
            }
            (Field::Jitter, named) => {
                let jitter = variant(&named);
                quote!(jitter: #private::Jitter::#jitter)
            }
            (Field::Deadline, _) => {
                let deadline = limit(self.settings.deadline);
                quote!(deadline: #deadline, deadline_is_stated: true)
            }
            (Field::Timeout, _) => {
                let timeout = limit(self.settings.timeout);
                quote!(timeout: #timeout)
            }
            (Field::TimeoutGrowth, _) => quote!(timeout_growth: #timeout_growth),
            (Field::Statuses, _) => {
                let words = self.settings.statuses.0;
                quote!(statuses: #private::Statuses([#(#words),*]))
            }
        }
    }
}

/// The value as the text that a policy file would hold.
fn text_of(field: Field, value: &TokenStream) -> Result<String, String> {
    let name = field.name();
    let not_a_literal = || {
        format!(
            "`{name}` takes a literal, such as `{name} = {}`; for a computed value, make a \
             `Policy::builder()` and pass it as `policy = ..`",
            field.example()
        )
    };
    match &ungroup(value.clone())[..] {
        [TokenTree::Ident(word)] => {
            let word = word.to_string();
            let is_constant = !word.contains(char::is_lowercase);
            if is_constant { Err(not_a_literal()) } else { Ok(word) }
        }
        [TokenTree::Literal(literal)] => match Lit::new(literal.clone()) {
            Lit::Str(text) => Ok(text.value()),
            number if number.suffix().starts_with(['n', 'm', 's', 'h', 'd']) => {
                Err(format!("a duration goes in quotes: `{name} = \"{literal}\"`"))
            }
            Lit::Int(number) => Ok(number.base10_digits().to_owned()),
            Lit::Float(number) => Ok(number.base10_digits().to_owned()),
            _ => Err(not_a_literal()),
        },
        [minus, TokenTree::Literal(number)] if is_punct(minus, '-') => Ok(format!("-{number}")),
        [TokenTree::Group(list)]
            if list.delimiter() == Delimiter::Bracket && field == Field::Statuses =>
        {
            let items = options::split(list.stream()).into_iter();
            let items = items.map(|item| text_of(field, &TokenStream::from_iter(item)));
            Ok(format!("[{}]", items.collect::<Result<Vec<_>, _>>()?.join(",")))
        }
        _ => Err(not_a_literal()),
    }
}

/// `policy!(PARENT, name = value, ..)`, after the path of the runtime.
pub fn expand(input: TokenStream) -> TokenStream {
    let mut input = input.into_iter();
    let runtime = input.next();
    let private = quote!(#runtime::__private);
    let known: Vec<_> = Field::ALL.iter().map(|field| field.name()).collect();

    let mut items = options::split(input.collect());
    let is_option = |item: &[TokenTree]| match item {
        [_, equals, ..] => is_punct(equals, '='),
        [TokenTree::Ident(name)] => known.iter().any(|known| name == known),
        _ => false,
    };
    let parent = (items.first().is_some_and(|first| !is_option(first)))
        .then(|| TokenStream::from_iter(items.remove(0)));

    let mut errors = Errors::default();
    if parent.clone().is_some_and(|parent| syn::parse2::<syn::Expr>(parent).is_err()) {
        errors.add(&parent, "expected a constant policy, or options such as `max = 4`");
    }
    let entries = options::parse(quote!(#(#(#items)*),*), &known, &mut errors);
    let written = Written::read(&entries, &mut errors);
    if parent.is_none() {
        written.check_rules(&mut errors);
    }
    if !errors.is_empty() {
        return quote!({ #errors #runtime::Policy::DEFAULT });
    }
    // A parent's values are known only to the compiler, which then runs the same rules.
    let span = Span::call_site().located_at(parent.span());
    let parent = parent.map(|parent| quote_spanned!(span=> #private::settings(#parent)));
    let settings = written.settings(&private, parent);
    quote!(const { #private::checked(#settings) })
}
