//! Runs the programs in the reference pages, and in the manual of each release, as doctests.

#![cfg(doctest)]

macro_rules! pages {
    ($($name:ident $path:literal)*) => {$(
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )*};
}

pages! {
    released_0_1 "tests/released/0.1.md"
    readme "README.md"
    code_map "docs/code-map.md"
    reference "docs/reference.md"
}
