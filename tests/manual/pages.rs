//! Runs the programs in the reference pages, and in the manual of the last release, as doctests.

#![cfg(doctest)]

macro_rules! pages {
    ($($name:ident $path:literal)*) => {$(
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme "README.md"
    code_map "docs/code-map.md"
    reference "docs/reference.md"
}

// Some of its programs use the clients.
#[cfg(feature = "clients")]
pages! { released "tests/released/0.2.md" }
