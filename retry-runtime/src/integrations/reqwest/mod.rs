//! Everything that knows reqwest. Each supported version gets this module, under its own name.

#[cfg_attr(target_os = "unknown", path = "fetch.rs")]
#[cfg_attr(not(target_os = "unknown"), path = "native/mod.rs")]
mod backend;
mod errors;
pub(crate) mod exchange;

use super::reqwest;
#[cfg(not(target_os = "unknown"))]
pub use backend::Download;
pub use backend::client_builder;
