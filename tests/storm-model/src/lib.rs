//! Sends traffic through the real attribute to a model server, on tokio's paused clock.

#![expect(
    missing_docs,
    clippy::large_types_passed_by_value,
    clippy::missing_errors_doc,
    clippy::missing_panics_doc,
    clippy::must_use_candidate,
    reason = "test support"
)]

mod drill;
mod results;
pub mod scenarios;
mod server;
pub mod sweep;
pub mod tails;

pub use drill::{Doom, Drill, Naming, Strategy, Traffic};
pub use results::{AFTERMATH, Results};
pub use server::{Fault, Pattern, RateLimit, Server};
