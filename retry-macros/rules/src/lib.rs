//! The rules of a retry policy, written once for the attribute, `policy!`, the builder and files.
//!
//! This crate is a part of `retry-runtime`, which re-exports what is public API.

#![forbid(unsafe_code)]
#![expect(
    missing_docs,
    clippy::must_use_candidate,
    clippy::missing_errors_doc,
    reason = "internal"
)]

mod combinations;
mod nearest;
mod schedule;
mod settings;
mod text;

pub use combinations::Rule;
pub use schedule::{NEVER, nanos};
pub use settings::{Backoff, Field, Jitter, Nanos, SECOND, Settings, Statuses, UNLIMITED};
pub use text::{parse_duration, synonym, unknown_option};
