//! The shells around the engine. They read the clock, sleep, poll and tell the observers.

#![expect(missing_docs, reason = "most of it is public only to generated code")]
#![allow(clippy::missing_errors_doc, clippy::missing_panics_doc, reason = "likewise")]

mod blocking;
mod call;
mod future;
pub(crate) mod hook;
pub(crate) mod results;
pub(crate) mod retrier;
pub(crate) mod retry;
mod settle;
mod signal;
pub(crate) mod site;
mod timer;
