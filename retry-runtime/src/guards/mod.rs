//! What calls share to spare a server. Both are state machines that are given the time.

pub(crate) mod breaker;
pub(crate) mod budget;

pub use breaker::Breaker;
pub use budget::Budget;
