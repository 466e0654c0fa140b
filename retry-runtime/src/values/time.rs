//! std's types of time, or in a browser and in Node their twins, since there std's clocks panic.

#[cfg(not(target_os = "unknown"))]
pub(crate) use std::time::{Instant, SystemTime};
#[cfg(target_os = "unknown")]
pub(crate) use web_time::{Instant, SystemTime};
