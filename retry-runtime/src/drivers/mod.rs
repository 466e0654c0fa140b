//! The shells around the engine. They read the clock, sleep, poll and tell the observers.

#![expect(missing_docs, reason = "public only to generated code")]

mod call;
pub(crate) mod future;
pub(crate) mod results;
pub(crate) mod site;
