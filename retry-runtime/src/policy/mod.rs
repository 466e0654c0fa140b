//! A policy as a value.

mod builder;
#[cfg(feature = "serde")]
mod file;

pub use builder::{PolicyBuilder, PolicyError};
pub(crate) use retry_rules::{Field, Nanos, SECOND, Settings, Statuses};
pub(crate) use retry_rules::{NEVER, nanos};
use std::fmt;
use std::time::Duration;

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

/// The options `max` to `statuses`, for `#[retry(policy = ..)]`. It is always a possible one.
///
/// Make one with [`policy!`](crate::policy!) or a [builder](Self::builder). With the `serde` feature
/// it also loads from and saves to a file, under the attribute's names.
///
/// ```
/// use retry_runtime::{Policy, policy, retry};
///
/// const API: Policy = policy!(max = 4, timeout = "5s");
///
/// #[retry(policy = API, idempotent)]
/// async fn ping() -> std::io::Result<()> {
///     Ok(())
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Policy(pub(crate) Settings);

/// Makes a [`Policy`] at compile time, with the syntax and the checks of the attribute.
///
/// A constant policy can come first, to derive another from it.
///
/// ```
/// use retry_runtime::{Policy, policy};
///
/// const API: Policy = policy!(max = 4, timeout = "5s");
/// const UPLOADS: Policy = policy!(API, timeout = "30s");
///
/// assert_eq!(UPLOADS, policy!(max = 4, timeout = "30s"));
/// ```
#[macro_export]
macro_rules! policy {
    ($($options:tt)*) => {
        $crate::__private::policy_from_options!($crate $($options)*)
    };
}

impl Policy {
    /// The attribute's defaults.
    pub const DEFAULT: Self = Self(Settings::DEFAULT);

    /// A builder that starts from the defaults.
    pub fn builder() -> PolicyBuilder {
        Self::DEFAULT.to_builder()
    }

    /// A builder that starts from this policy.
    pub fn to_builder(&self) -> PolicyBuilder {
        PolicyBuilder::from_settings(self.0)
    }

    /// The most retries after the first attempt.
    #[must_use]
    pub fn max(&self) -> u32 {
        self.0.max
    }

    /// The limit for a whole call.
    #[must_use]
    pub fn deadline(&self) -> Option<Duration> {
        self.0.deadline.map(Duration::from_nanos)
    }

    /// The limit for the first attempt.
    #[must_use]
    pub fn timeout(&self) -> Option<Duration> {
        self.0.timeout.map(Duration::from_nanos)
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl PartialEq for Policy {
    fn eq(&self, other: &Self) -> bool {
        // A deadline behaves the same whether or not it was stated.
        self.0 == Settings { deadline_is_stated: self.0.deadline_is_stated, ..other.0 }
    }
}

impl Eq for Policy {}

impl fmt::Debug for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut policy = f.debug_struct("Policy");
        for &field in Field::ALL {
            policy.field(field.name(), &format_args!("{}", self.0.show(field)));
        }
        policy.finish()
    }
}
