//! A policy as a value.

mod builder;
#[cfg(feature = "serde")]
mod file;
mod value;

pub use builder::{PolicyBuilder, PolicyError};
pub(crate) use retry_rules::{NEVER, nanos};
pub(crate) use retry_rules::{Nanos, SECOND, Settings, Statuses, UNLIMITED};
pub use value::Policy;

/// How the wait grows from one retry to the next.
///
/// ```
/// use retry_runtime::{Backoff, Policy, policy};
///
/// assert_eq!(Policy::builder().backoff(Backoff::Linear).build(), Ok(policy!(backoff = linear)));
/// ```
#[doc(inline)]
pub use retry_rules::Backoff;

/// How waits are spread, so that clients which failed together don't return together.
///
/// ```
/// use retry_runtime::{Jitter, Policy, policy};
///
/// assert_eq!(Policy::builder().jitter(Jitter::Full).build(), Ok(policy!(jitter = full)));
/// ```
#[doc(inline)]
pub use retry_rules::Jitter;
