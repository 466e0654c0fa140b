//! Compile errors. `TRYBUILD=overwrite cargo test --test ui` records new ones.

#[test]
fn each_mistake_gets_its_error() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/ui/*.rs");
    // These hold rustc's own wording, which changes between releases.
    if rustversion::cfg!(stable(1.95)) {
        cases.compile_fail("tests/ui/rustc/*.rs");
    }
}
