//! No input makes a macro panic or emit something that is not Rust.

use proc_macro2::{Delimiter, Group, TokenStream};
use quote::quote;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const OPTIONS: &str = "max base cap backoff jitter deadline timeout timeout_growth statuses idempotent key when until \
    on_interrupt policy budget breaker name crate";
const OTHERS: &str = r##"= = , , ; : :: . .. ! ? & | < > - # 'a 0 4 503 1.5 1e999 5s 0xFF 99999999999999999999999 "" "1s" "5" "界" "{x}"
    "{{" b"x" 'c' r#"1s"# none full fixed true x r#type self Self move let mut fn impl async await post Method POST
    Response error_for_status error_for_status_ref idempotency_key format transient after"##;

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
            assert!(!crate::policy::expand(quote!(runtime #options)).is_empty());
        }
        for item in [
            quote!(async fn f(&mut self, x: String) -> R { #body }),
            quote!(fn f() -> R { #body }),
            body,
        ] {
            assert!(!crate::attribute::expand(quote!(idempotent = "any"), &item).is_empty());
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
