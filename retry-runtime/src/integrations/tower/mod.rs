//! tower layers for clients and for servers, on the types of the `http` crate.

pub(crate) mod client;
pub(crate) mod future;
pub(crate) mod server;
