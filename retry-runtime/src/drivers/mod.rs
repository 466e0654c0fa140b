//! The shells around the engine. They read the clock, sleep, poll and tell the telemetry.

#![expect(missing_docs, reason = "most of it is public only to generated code")]
#![allow(clippy::missing_errors_doc, clippy::missing_panics_doc, reason = "likewise")]

mod blocking;
pub(crate) mod call;
mod events;
mod finish;
mod future;
mod hedge;
pub(crate) mod hook;
pub(crate) mod operation;
pub(crate) mod options;
pub(crate) mod results;
pub(crate) mod retrier;
mod settle;
mod signal;
