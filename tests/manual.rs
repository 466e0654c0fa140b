//! Runs every program in the manual, and in the manual of each release, as a doctest.

#![cfg(doctest)]

macro_rules! pages {
    ($($name:ident $path:literal)*) => {$(
        #[doc = include_str!(concat!("../", $path))]
        mod $name {}
    )*};
}

#[cfg(feature = "clients")]
pages!(clients "docs/clients.md");

pages! {
    released_0_1 "tests/released/0.1.md"
    readme "README.md"
    compile_errors "docs/compile-errors.md"
    functions "docs/functions.md"
    idempotency "docs/idempotency.md"
    load "docs/load.md"
    migrating "docs/migrating.md"
    recipes "docs/recipes.md"
    observing "docs/observing.md"
    policies "docs/policies.md"
    testing "docs/testing.md"
    time_limits "docs/time-limits.md"
    what_is_retried "docs/what-is-retried.md"
}
