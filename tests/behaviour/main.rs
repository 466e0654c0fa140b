//! The behaviour of the library, one module for each topic.

mod breaker;
mod budget;
mod clamping;
mod classification;
mod downloads;
mod executors;
mod faults;
mod forms;
mod hedging;
mod hooks;
mod key_fields;
mod keys;
mod ledger;
mod limits;
mod logs;
#[cfg(feature = "metrics")]
mod metrics;
mod nesting;
mod observation;
mod opinions;
mod payments;
mod policies;
mod properties;
mod rate_limits;
mod read_only;
mod receivers;
mod redaction;
mod refusals;
mod reports;
mod responses;
mod retrier;
mod retry_after;
mod schedules;
mod shapes;
mod statuses;
mod support;
mod within;
mod writes;

#[cfg(feature = "tls")]
use flaky::client_builder as tls_client;
