//! The policy itself.

use retry_rules::{Backoff, Field, Jitter, Settings};
use std::fmt;
use std::time::Duration;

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
#[derive(Clone, Copy, PartialEq)]
pub struct Policy(pub(crate) Settings);

impl Policy {
    /// The attribute's defaults.
    pub const DEFAULT: Self = Self::of(Settings::DEFAULT);

    /// What `max = unlimited` stands for.
    pub const UNLIMITED: u32 = retry_rules::UNLIMITED;

    /// A finished policy states its deadline, so that equal ones behave alike when derived from.
    pub(crate) const fn of(settings: Settings) -> Self {
        Self(Settings { deadline_is_stated: true, ..settings })
    }

    /// The most retries after the first attempt.
    #[must_use]
    pub fn max(&self) -> u32 {
        self.0.max
    }

    /// The first wait, before jitter.
    #[must_use]
    pub fn base(&self) -> Duration {
        Duration::from_nanos(self.0.base)
    }

    /// The longest computed wait.
    #[must_use]
    pub fn cap(&self) -> Duration {
        Duration::from_nanos(self.0.cap)
    }

    /// How the wait grows.
    #[must_use]
    pub fn backoff(&self) -> Backoff {
        self.0.backoff
    }

    /// What exponential backoff multiplies each wait by.
    #[must_use]
    pub fn factor(&self) -> f64 {
        self.0.factor
    }

    /// How waits are spread.
    #[must_use]
    pub fn jitter(&self) -> Jitter {
        self.0.jitter
    }

    /// The factor from each attempt's timeout to the next one's.
    #[must_use]
    pub fn timeout_growth(&self) -> f64 {
        self.0.timeout_growth
    }

    /// The HTTP statuses that are retried, in ascending order.
    #[must_use]
    pub fn statuses(&self) -> Vec<u16> {
        self.0.statuses.list()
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
