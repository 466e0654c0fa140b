//! What a body can ask of the attempt that it runs in.

use super::stack;
use crate::values::key::IdempotencyKey;
use std::time::Duration;

/// The attempt that is running. See [`attempt`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attempt {
    /// Its number, from 1.
    pub number: u32,
    /// The time until it is cut, by its own limits or an enclosing call's, if it has any.
    pub time_left: Option<Duration>,
}

/// The innermost attempt that is running, or `None` outside `#[retry]` and in a spawned task.
///
/// ```
/// use retry_runtime::{attempt, retry};
///
/// #[retry(idempotent)]
/// async fn pick(mirrors: &[&'static str]) -> std::io::Result<&'static str> {
///     let number = attempt().map_or(1, |attempt| attempt.number);
///     Ok(mirrors[(number as usize - 1) % mirrors.len()])
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// assert_eq!(pick(&["eu", "us"]).await.unwrap(), "eu");
/// assert_eq!(attempt(), None);
/// # }
/// ```
#[must_use]
pub fn attempt() -> Option<Attempt> {
    let number = stack::with_innermost(|frame| frame.number)?;
    Some(Attempt { number, time_left: stack::time_left() })
}

pub(crate) fn forbid_repeat() {
    stack::for_each(|frame| frame.seen.is_unrepeatable = true);
}

impl IdempotencyKey {
    /// A new UUID v4, for a write that has no name of its own.
    ///
    /// A later attempt would make a different one, so no call that encloses this one retries.
    ///
    /// ```
    /// use retry_runtime::IdempotencyKey;
    ///
    /// assert_ne!(IdempotencyKey::random(), IdempotencyKey::random());
    /// ```
    #[must_use]
    pub fn random() -> Self {
        forbid_repeat();
        Self::from_random(rand::random())
    }
}
