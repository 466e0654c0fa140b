//! Policies made at run time.

use super::value::Policy;
use retry_rules::{Backoff, Field, Jitter, Settings, synonym, unknown_option};
use std::fmt::{self, Display};
use std::time::Duration;

/// Makes a [`Policy`] at run time, under the rules of the attribute.
///
/// ```
/// use retry_runtime::Policy;
/// use std::time::Duration;
///
/// let policy = Policy::builder().max(2).timeout(Duration::from_secs(5)).set("jitter", "full");
/// assert_eq!(policy.build()?.max(), 2);
/// # Ok::<(), retry_runtime::PolicyError>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct PolicyBuilder {
    settings: Settings,
    cap_is_stated: bool,
    problems: Vec<String>,
}

/// Why a policy is impossible. Its text names each option that is at fault.
///
/// ```
/// let error = retry_runtime::Policy::builder().set("base", "500").build().unwrap_err();
/// assert_eq!(error.to_string(), "`base` needs a unit; write \"500ms\" or \"500s\"");
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PolicyError(Vec<String>);

impl Policy {
    /// A builder that starts from the defaults.
    pub fn builder() -> PolicyBuilder {
        PolicyBuilder { settings: Settings::DEFAULT, cap_is_stated: false, problems: Vec::new() }
    }

    /// A builder that starts from this policy.
    pub fn to_builder(&self) -> PolicyBuilder {
        PolicyBuilder { settings: self.0, cap_is_stated: true, problems: Vec::new() }
    }
}

impl PolicyBuilder {
    /// Retries after the first attempt, or [`Policy::UNLIMITED`].
    pub fn max(mut self, retries: u32) -> Self {
        self.settings.max = retries;
        self
    }

    /// The first wait, before jitter.
    pub fn base(self, wait: Duration) -> Self {
        self.with_duration(Field::Base, Some(wait))
    }

    /// The longest computed wait, jitter included.
    pub fn cap(self, wait: Duration) -> Self {
        self.with_duration(Field::Cap, Some(wait))
    }

    /// How the wait grows.
    pub fn backoff(mut self, backoff: Backoff) -> Self {
        self.settings.backoff = backoff;
        self
    }

    /// What exponential backoff multiplies each wait by.
    pub fn factor(self, factor: f64) -> Self {
        self.with(Field::Factor, factor)
    }

    /// How waits are spread.
    pub fn jitter(mut self, jitter: Jitter) -> Self {
        self.settings.jitter = jitter;
        self
    }

    /// The limit for the whole call, or `None`.
    pub fn deadline(self, limit: impl Into<Option<Duration>>) -> Self {
        self.with_duration(Field::Deadline, limit.into())
    }

    /// The limit for one attempt, or `None`.
    pub fn timeout(self, limit: impl Into<Option<Duration>>) -> Self {
        self.with_duration(Field::Timeout, limit.into())
    }

    /// The factor from each attempt's timeout to the next one's.
    pub fn timeout_growth(self, factor: f64) -> Self {
        self.with(Field::TimeoutGrowth, factor)
    }

    /// Replaces the HTTP statuses that are retried.
    pub fn statuses(self, statuses: impl IntoIterator<Item = u16>) -> Self {
        let distinct: std::collections::BTreeSet<_> = statuses.into_iter().collect();
        self.with(Field::Statuses, format_args!("{:?}", Vec::from_iter(distinct)))
    }

    /// Sets an option by its name and from text, such as a flag or an environment variable.
    pub fn set(mut self, option: &str, value: &str) -> Self {
        match field_named(option) {
            Ok(field) => return self.with(field, value),
            Err(problem) => self.problems.push(problem),
        }
        self
    }

    /// The policy.
    ///
    /// # Errors
    ///
    /// If a value is unreadable or out of range, or the values contradict each other.
    pub fn build(self) -> Result<Policy, PolicyError> {
        let Self { settings, mut problems, .. } = self;
        if problems.is_empty() {
            problems.extend(
                settings.broken_rules().into_iter().flatten().map(|rule| settings.explain(rule)),
            );
        }
        if problems.is_empty() { Ok(Policy::of(settings)) } else { Err(PolicyError(problems)) }
    }

    /// The nearest possible policy, for settings that come from elsewhere. A possible one is unchanged.
    ///
    /// - A value that is out of range becomes the nearest one in range. One that can't be read is
    ///   ignored, and so is a `timeout` or a `deadline` of zero.
    /// - A `cap` or a `deadline` that you set holds, and the other values are lowered to fit it. The
    ///   default ones are raised to fit yours.
    ///
    /// To tell someone what was changed, log the error of [`build`](Self::build) on a clone.
    ///
    /// ```
    /// use retry_runtime::{Policy, policy};
    ///
    /// let settings = Policy::builder().set("base", "10s").set("cap", "2s").set("timeout", "0");
    /// assert_eq!(settings.build_clamped(), policy!(base = "2s", cap = "2s"));
    /// ```
    #[must_use]
    pub fn build_clamped(self) -> Policy {
        Policy::of(self.settings.reconciled(self.cap_is_stated))
    }

    /// Typed values go through the reader of text too, so that each range is checked in one place.
    pub(super) fn with(mut self, field: Field, value: impl Display) -> Self {
        let text = value.to_string();
        if let Err(problem) = self.settings.set(field, &text) {
            self.problems.push(problem);
            self.settings.set_nearest(field, &text);
        }
        self.cap_is_stated |= field == Field::Cap;
        self
    }

    fn with_duration(self, field: Field, value: Option<Duration>) -> Self {
        match value {
            Some(duration) => self.with(field, humantime::format_duration(duration)),
            None => self.with(field, "none"),
        }
    }
}

/// The option of this name, in any case and with `-` for `_`.
pub(super) fn field_named(written: &str) -> Result<Field, String> {
    let name = written.trim().to_lowercase().replace(['-', ' '], "_");
    Field::named(&name).ok_or_else(|| {
        let known: Vec<_> = Field::ALL.iter().map(|field| field.name()).collect();
        unknown_option(written, synonym(&name), &known)
    })
}

impl Display for PolicyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("\n"))
    }
}

impl std::error::Error for PolicyError {}
