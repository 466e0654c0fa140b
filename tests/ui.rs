//! Compile errors. `TRYBUILD=overwrite cargo test --test ui` records new ones.

#[test]
fn each_mistake_gets_its_error() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}

#[test]
#[rustversion::attr(not(stable(1.95)), ignore = "rustc's wording was recorded on Rust 1.95")]
fn each_mistake_that_rustc_finds_gets_its_error() {
    trybuild::TestCases::new().compile_fail("tests/ui/rustc/*.rs");
}
