//! What calls share to spare a server. They are state machines that are given the time.

pub(crate) mod breaker;
pub(crate) mod budget;
mod hedger;

pub use breaker::Breaker;
pub use budget::Budget;
pub use hedger::Hedger;
