//! No input makes a macro panic or emit something that is not Rust.

use proc_macro2::{Delimiter, Group, TokenStream};
use quote::quote;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const OPTIONS: &str = "max base cap backoff factor jitter deadline timeout timeout_growth statuses idempotent key key_in hedge read_only when until \
    on_interrupt on_retry on_give_up stop_on resumes policy budget breaker name crate";
const OTHERS: &str = r##"= = , , ; : :: . .. ! ? & | < > - # 'a 0 4 503 1.5 1e999 5s 0xFF 99999999999999999999999 "" "1s" "5" "界" "{x}"
    "{{" b"x" 'c' r#"1s"# none full fixed true x r#type self Self move let mut fn impl async await post Method POST
    Response error_for_status error_for_status_ref idempotency_key format transient after with send execute transaction RequestBuilder Client status assert drop
    const matches"##;

fn soup(rng: &mut Xoshiro256PlusPlus, most: usize) -> TokenStream {
    let words: Vec<_> = OPTIONS.split_whitespace().chain(OTHERS.split_whitespace()).collect();
    let token = |_| {
        if most > 1 && rng.random_ratio(1, 6) {
            let delimiters =
                [Delimiter::Parenthesis, Delimiter::Bracket, Delimiter::Brace, Delimiter::None];
            let group = Group::new(*delimiters.choose(rng).unwrap(), soup(rng, most / 2));
            quote!(#group)
        } else {
            words.choose(rng).unwrap().parse().unwrap()
        }
    };
    (0..most).map(token).collect()
}

#[track_caller]
fn assert_parses<T: syn::parse::Parse>(expanded: &TokenStream) {
    // As text, since rustc ignores invisible groups.
    if let Err(error) = syn::parse_str::<T>(&expanded.to_string()) {
        panic!("{error} in {expanded}");
    }
}

/// Each `X` stands for another expression.
const EXPRESSIONS: [&str; 30] = [
    "X.send()",
    "X.commit()",
    "X.execute(X)",
    "X.status()",
    "X.json::<Vec<u8>>()",
    "X.error_for_status()?",
    "X.post(x)",
    "X.await",
    "X?",
    "X.field",
    "X[X]",
    "(X)",
    "(&mut X)",
    "(*X)",
    "(X + X)",
    "(X as u8)",
    "f::<A, B>(X)",
    "{ X; X }",
    "async move { X }",
    "(|x| X)",
    "if (X) { X } else { X }",
    "match (X) { Some(x) => X, None => X }",
    "unsafe { X }",
    "T { x: X }",
    "[X, X]",
    "vec![X]",
    "assert!(X)",
    "Response::error_for_status(X)",
    "<T as U>::send(X)",
    "self",
];

fn expression(rng: &mut Xoshiro256PlusPlus, depth: u32) -> String {
    if depth == 0 {
        return (*["x", "self.http", "a::B"].choose(rng).unwrap()).to_owned();
    }
    let mut parts = EXPRESSIONS.choose(rng).unwrap().split('X');
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |text, part| text + &expression(rng, depth - 1) + part)
}

#[test]
fn a_body_that_is_rust_stays_rust() {
    let mut checked = 0;
    for seed in 0..2000 {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let text = format!(
            "{{ {}; let _ = {}; {} }}",
            expression(rng, 3),
            expression(rng, 4),
            expression(rng, 2)
        );
        let Ok(body) = syn::parse_str::<syn::Block>(&text) else { continue };
        let function = quote!(async fn f(&mut self, x: String) -> R #body);
        assert_parses::<syn::File>(&crate::attribute::expand(quote!(idempotent), &function));
        assert_parses::<syn::File>(&crate::observe::function::expand(&quote!(), &function));
        assert_parses::<syn::Expr>(&crate::attribute::expand_block(
            quote!(runtime idempotent, || #body),
        ));
        checked += 1;
    }
    assert!(checked > 1500, "{checked}");
}

#[test]
fn arbitrary_tokens_never_panic() {
    let names: Vec<TokenStream> =
        OPTIONS.split_whitespace().map(|name| name.parse().unwrap()).collect();
    for seed in 0..3000 {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut some = |most| {
            let count = rng.random_range(0..=most);
            soup(rng, count)
        };
        let (first, second, noise, body) = (some(2), some(1), some(8), some(30));
        let (a, b) = (names.choose(rng), names.choose(rng));
        for options in [noise.clone(), quote!(#a = #first, #b = #second, idempotent)] {
            let function = quote!(
                async fn f(&mut self, x: String) -> R {
                    x
                }
            );
            let expanded = crate::attribute::expand(options.clone(), &function);
            assert!(syn::parse2::<syn::File>(expanded).is_ok(), "{options}");
            assert_parses::<syn::Expr>(&crate::policy::expand(quote!(runtime #options)));
            crate::attribute::expand_block(quote!(runtime #options, || #body));
        }
        // What is no Rust is passed on for rustc to explain, so here only a panic could fail.
        for item in [
            quote!(async fn f(&mut self, x: String) -> R { #body }),
            quote!(fn f() -> R { #body }),
            body,
        ] {
            crate::attribute::expand(quote!(idempotent = "any"), &item);
            crate::observe::function::expand(&first, &quote!(#item x));
        }
        let derived = crate::derive::expand(quote!(
            #[classify(#first)]
            enum E {
                #[classify(#noise)]
                A(u8),
            }
        ));
        assert!(syn::parse2::<syn::File>(derived).is_ok(), "{first} {noise}");
    }
}

fn errors(expanded: &TokenStream) -> usize {
    expanded.to_string().matches("compile_error").count()
}

/// What `tests/ui` has no need to show in full: how many errors each borderline option gets.
#[test]
fn options_get_only_the_errors_that_they_deserve() {
    let function = quote!(
        async fn f(id: u64) -> R {
            send(idempotency_key)
        }
    );
    let literal = Group::new(Delimiter::None, quote!("order"));
    let cases = [
        (quote!(max: 3), 2),
        (quote!(max: 3, name = "x"), 2),
        (quote!(key: id), 1),
        (quote!(max = 3 key = id), 1),
        (quote!(idempotant, key = id), 1),
        (quote!(max = +3, key = id), 1),
        (quote!(key = #literal), 1),
        (quote!(key = String::from("order")), 1),
        (quote!(key = String::from(id)), 0),
        (quote!(key = Uuid::new()), 0),
        (quote!(key = IdempotencyKey::random()), 0),
        (quote!(key = format!("order-{id}")), 0),
        (quote!(key = make::<u8, u16>(id), when = is::<u8, u16>, max = 1), 0),
        (quote!(key = id, until = |a| a < b, max = 1), 0),
    ];
    for (options, expected) in cases {
        assert_eq!(
            errors(&crate::attribute::expand(options.clone(), &function)),
            expected,
            "{options}"
        );
    }
    assert_eq!(errors(&crate::policy::expand(quote!(runtime timeout))), 1);
    assert_eq!(
        errors(&crate::derive::expand(quote!(
            #[classify()]
            struct E;
        ))),
        1
    );
}

#[test]
fn none_turns_a_breaker_off() {
    let function = quote!(
        async fn f() -> R {}
    );
    let expand = |options| crate::attribute::expand(options, &function).to_string();
    assert_eq!(expand(quote!(idempotent, breaker = none)), expand(quote!(idempotent)));
}
