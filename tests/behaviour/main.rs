//! The behaviour of the library, one module for each topic.

mod breaker;
mod budget;
mod classification;
mod faults;
mod keys;
mod limits;
mod logs;
#[cfg(feature = "metrics")]
mod metrics;
mod nesting;
mod payments;
mod policies;
mod properties;
mod redaction;
mod reports;
mod responses;
mod retry_after;
mod schedules;
mod shapes;
mod statuses;
mod support;
