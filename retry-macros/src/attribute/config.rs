//! The attribute's options.

use crate::errors::Errors;
use crate::options::{self, Entry};
use crate::policy::Written;
use crate::tokens::ungroup;
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use retry_rules::Field;
use syn::{Expr, ExprLit, Lit, LitBool, LitStr};

const OWN_OPTIONS: [&str; 16] = [
    "idempotent",
    "key",
    "key_in",
    "when",
    "until",
    "on_interrupt",
    "on_retry",
    "on_give_up",
    "stop_on",
    "resumes",
    "hedge",
    "policy",
    "budget",
    "breaker",
    "name",
    "crate",
];

/// Why running the body again is safe.
pub enum Claim {
    Idempotent,
    IdempotentWithReason,
    Key(Ident, Box<Expr>),
    Missing,
    /// Written wrongly, which has been reported.
    Faulty,
}

/// Where the body sends its key.
pub enum KeyIn {
    Field(LitStr),
    Body,
    Transaction,
}

pub struct Hedge {
    pub option: Ident,
    /// In nanoseconds, if it is fixed.
    pub delay: Option<u64>,
}

pub enum Budget {
    Own,
    None,
    Given(TokenStream),
}

pub enum OnInterrupt {
    /// The first conversion that exists, and otherwise `None`.
    IfPossible,
    /// A stated limit needs a conversion, if it can cut an attempt.
    ForLimit,
    /// An open breaker always needs one.
    ForBreaker,
    None(TokenStream),
    Given(TokenStream),
}

pub enum Name {
    /// The function's path.
    Path,
    Literal(LitStr),
    Computed(TokenStream),
}

pub struct Config {
    pub claim: Claim,
    pub key_in: Vec<KeyIn>,
    pub written: Written,
    pub policy: Option<TokenStream>,
    pub budget: Budget,
    pub breaker: Option<TokenStream>,
    pub when: Option<TokenStream>,
    pub until: Option<TokenStream>,
    pub on_interrupt: OnInterrupt,
    pub on_retry: Option<TokenStream>,
    pub on_give_up: Option<TokenStream>,
    pub stop_on: Option<TokenStream>,
    pub resumes: Vec<Ident>,
    pub hedge: Option<Hedge>,
    pub name: Name,
    /// The path of the runtime crate.
    pub runtime: TokenStream,
}

impl Config {
    /// Whether a function of the user's is given an `Event`.
    pub fn has_hook(&self) -> bool {
        self.on_retry.is_some() || self.on_give_up.is_some()
    }

    pub fn parse(input: TokenStream, runtime: TokenStream, errors: &mut Errors) -> Self {
        let fields = Field::ALL.iter().map(|field| field.name());
        let known: Vec<_> = fields.chain(OWN_OPTIONS).collect();
        let entries = options::parse(input.clone(), &known, errors);
        let find = |name| entries.iter().find(|entry| entry.name == name);

        let claim = match claim(find("idempotent"), find("key"), errors) {
            // The claim may be in a part that could not be read.
            Claim::Missing if !errors.is_empty() && mentions_claim(input) => Claim::Faulty,
            claim => claim,
        };
        let key_in =
            find("key_in").and_then(|entry| key_in(entry, &claim, errors)).unwrap_or_default();
        let written = Written::read(&entries, errors);
        if find("policy").is_some() {
            refuse_beside_policy(&entries, errors);
        } else {
            written.check_rules(errors);
        }
        let mut expression =
            |name, example| Some(expression(find(name)?, example, errors)?.into_token_stream());
        let policy = expression("policy", "self.policy");
        let breaker = expression("breaker", "self.breaker").filter(|breaker| !is_none(breaker));
        let limits =
            [written.limit(Field::Deadline), written.limit(Field::Timeout), policy.as_ref()];
        let on_interrupt = match expression("on_interrupt", "MyError::Interrupted") {
            Some(given) if is_none(&given) => OnInterrupt::None(given),
            Some(given) => OnInterrupt::Given(given),
            None if breaker.is_some() => OnInterrupt::ForBreaker,
            None if limits.iter().any(Option::is_some) => OnInterrupt::ForLimit,
            None => OnInterrupt::IfPossible,
        };
        Self {
            claim,
            key_in,
            written,
            policy,
            budget: match expression("budget", "self.budget") {
                None => Budget::Own,
                Some(budget) if is_none(&budget) => Budget::None,
                Some(budget) => Budget::Given(budget),
            },
            breaker,
            when: expression("when", "|error| error.is_busy()"),
            until: expression("until", "|job| job.is_done()"),
            on_interrupt,
            on_retry: expression("on_retry", "|error, event| .."),
            on_give_up: expression("on_give_up", "|error, event| .."),
            stop_on: expression("stop_on", "shutdown.cancelled()"),
            resumes: find("resumes").and_then(|entry| resumes(entry, errors)).unwrap_or_default(),
            hedge: find("hedge").map(|entry| hedge(entry, errors)),
            name: find("name").and_then(|entry| name(entry, errors)).unwrap_or(Name::Path),
            runtime: find("crate")
                .and_then(|entry| runtime_path(entry.require_value("my_retry", errors)?, errors))
                .unwrap_or(runtime),
        }
    }
}

fn claim(idempotent: Option<&Entry>, key: Option<&Entry>, errors: &mut Errors) -> Claim {
    match (idempotent, key) {
        (None, None) => Claim::Missing,
        _ if !idempotent.iter().chain(&key).all(|entry| entry.is_spelt_right()) => Claim::Faulty,
        (Some(idempotent), Some(_)) => {
            errors.add(
                &idempotent.ident,
                "`idempotent` and `key` exclude each other; keep `key` for a write, or \
                 `idempotent` if running the body twice does no harm",
            );
            Claim::Faulty
        }
        (None, Some(entry)) => expression(entry, "order.id", errors)
            .map_or(Claim::Faulty, |key| Claim::Key(entry.ident.clone(), Box::new(key))),
        (Some(Entry { value: None, .. }), None) => Claim::Idempotent,
        (Some(Entry { value: Some(value), .. }), None) => {
            let reason = syn::parse2::<LitStr>(value.clone());
            if reason.is_ok_and(|reason| !reason.value().trim().is_empty()) {
                return Claim::IdempotentWithReason;
            }
            let message = if syn::parse2::<LitBool>(value.clone()).is_ok_and(|flag| !flag.value) {
                "a call that is not idempotent can be retried only with a key; write `key = \
                 order.id` and send `idempotency_key`, or remove `#[retry]`"
            } else {
                "write `idempotent` alone, or with the reason that a repeat does no harm, such as \
                 `idempotent = \"a search that only reads\"`"
            };
            errors.add(value, message);
            Claim::Faulty
        }
    }
}

fn key_in(entry: &Entry, claim: &Claim, errors: &mut Errors) -> Option<Vec<KeyIn>> {
    let value = entry.require_value("\"order_no\"", errors)?;
    if matches!(claim, Claim::Idempotent | Claim::IdempotentWithReason) {
        errors.add(&entry.ident, "`key_in` says where the key is sent, so it needs `key = order.id` in place of `idempotent`");
        return None;
    }
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    let place = |item: &Expr| match item {
        Expr::Lit(ExprLit { lit: Lit::Str(name), .. }) if is_name(&name.value()) => {
            Some(KeyIn::Field(name.clone()))
        }
        Expr::Path(word) if word.path.is_ident("body") => Some(KeyIn::Body),
        Expr::Path(word) if word.path.is_ident("transaction") => Some(KeyIn::Transaction),
        _ => None,
    };
    let places = one_or_list(value, place);
    if places.is_none() {
        let message = "`key_in` takes `body`, `transaction`, the name of a header, a parameter, a field or a path \
                       segment, or a list of those; a name has letters, digits, `_` and `-`, so give a nested field's \
                       last part, such as `key_in = \"order_no\"`";
        errors.add(value, message);
    }
    places
}

fn hedge(entry: &Entry, errors: &mut Errors) -> Hedge {
    let delay = entry.value.as_ref().and_then(|value| {
        let text = syn::parse2::<LitStr>(value.clone()).ok();
        let delay = text.and_then(|text| retry_rules::parse_duration(&text.value()).ok());
        if delay.is_none() {
            errors.add(value, "write `hedge` alone to learn the delay, or fix it with a duration such as `hedge = \"50ms\"`");
        }
        delay.map(retry_rules::nanos)
    });
    Hedge { option: entry.ident.clone(), delay }
}

fn one_or_list<T>(value: &TokenStream, read: impl Fn(&Expr) -> Option<T>) -> Option<Vec<T>> {
    match syn::parse2(TokenStream::from_iter(ungroup(value.clone()))).ok()? {
        Expr::Array(list) => list.elems.iter().map(read).collect(),
        only => Some(vec![read(&only)?]),
    }
}

fn mentions_claim(options: TokenStream) -> bool {
    let is_claim = |name: &Ident| name == "idempotent" || name == "key";
    options.into_iter().any(|token| matches!(&token, TokenTree::Ident(name) if is_claim(name)))
}

fn refuse_beside_policy(entries: &[Entry], errors: &mut Errors) {
    for entry in entries {
        if Field::named(entry.name).is_some() && entry.is_spelt_right() {
            let name = entry.name;
            errors.add(
                &entry.ident,
                format!(
                    "`policy` takes the place of `{name}`; set it in the policy, or derive one \
                     with `policy = policy!(PARENT, {name} = ..)`"
                ),
            );
        }
    }
}

fn expression(entry: &Entry, example: &str, errors: &mut Errors) -> Option<Expr> {
    let value = entry.require_value(example, errors)?;
    let name = entry.name;
    let expression = syn::parse2(value.clone())
        .ok()
        .filter(|expression| name == "key" || !matches!(expression, Expr::Lit(_)));
    if expression.is_none() {
        errors.add(value, format!("`{name}` takes an expression, such as `{name} = {example}`"));
    }
    expression
}

fn resumes(entry: &Entry, errors: &mut Errors) -> Option<Vec<Ident>> {
    let value = entry.require_value("[out]", errors)?;
    let name = |item: &Expr| {
        if let Expr::Path(name) = item { name.path.get_ident().cloned() } else { None }
    };
    let names = one_or_list(value, name);
    if names.is_none() {
        errors.add(value, "`resumes` takes the names of arguments, such as `resumes = [out]`");
    }
    names
}

fn is_none(value: &TokenStream) -> bool {
    matches!(&ungroup(value.clone())[..], [TokenTree::Ident(word)] if word == "none" || word == "None")
}

fn name(entry: &Entry, errors: &mut Errors) -> Option<Name> {
    let value = entry.require_value("\"billing.charge\"", errors)?;
    if syn::parse2::<syn::Lit>(value.clone()).is_err() && syn::parse2::<Expr>(value.clone()).is_ok()
    {
        return Some(Name::Computed(value.clone()));
    }
    let name = syn::parse2::<LitStr>(value.clone())
        .ok()
        .filter(|name| !name.value().trim().is_empty() && !name.value().contains(char::is_control));
    if name.is_none() {
        errors.add(value, "`name` takes one line of text, such as `name = \"billing.charge\"`");
    }
    name.map(Name::Literal)
}

/// The value of `crate = ..`, here and on the derive.
pub fn runtime_path(value: &TokenStream, errors: &mut Errors) -> Option<TokenStream> {
    let path = syn::parse2::<syn::Path>(value.clone());
    if path.is_err() {
        errors.add(value, "`crate` takes a path without quotes, such as `crate = my_retry`");
    }
    path.ok().map(ToTokens::into_token_stream)
}
