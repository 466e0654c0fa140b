//! The rules of a policy, written once for the attribute, `policy!`, the builder and serde.
//!
//! A proc-macro crate can export only macros, so `retry-runtime` gets these two modules as tokens.
//! They may use only `std`, `humantime` and each other.

pub mod settings;
pub mod text;

/// The source of both modules.
pub const SOURCE: &str = concat!(
    "pub mod settings {\n",
    include_str!("settings.rs"),
    "} pub mod text {\n",
    include_str!("text.rs"),
    "}",
);
