//! Everything that knows reqwest. Each supported version gets this module, under its own name.

mod builder;
mod download;
mod errors;
pub(crate) mod exchange;
mod interrupted;
mod multipart;

use super::reqwest;
pub use builder::client_builder;
pub use download::Download;
