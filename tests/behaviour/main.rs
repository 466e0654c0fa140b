//! The behaviour of the library, one module for each topic.

mod breaker;
mod budget;
mod classification;
mod faults;
mod forms;
mod hooks;
mod keys;
mod ledger;
mod limits;
mod logs;
#[cfg(feature = "metrics")]
mod metrics;
mod nesting;
mod observation;
mod payments;
mod policies;
mod properties;
mod rate_limits;
mod redaction;
mod reports;
mod responses;
mod retrier;
mod retry_after;
mod schedules;
mod shapes;
mod statuses;
mod support;
mod writes;

#[cfg(feature = "tls")]
use flaky::client_builder as tls_client;
