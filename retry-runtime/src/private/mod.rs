//! All that generated code names. None of it is public API.

#![allow(missing_docs, clippy::must_use_candidate, clippy::unused_self)]

mod arguments;
mod derived;
mod macros;
pub mod pass;
mod probes;

pub use crate::drivers::future::Retry;
pub use crate::drivers::site::{Overrides, Site};
pub use crate::values::causes::{Known, downcast};
pub use arguments::{Argument, fresh_copy};
pub use derived::{Cause, first_opinion};
pub use inventory::submit;
pub use retry_macros::__policy as policy_from_options;
pub use retry_rules::{Backoff, Jitter, Settings, Statuses};
pub use std::option::Option::{None, Some};
pub use std::result::Result::{Err, Ok};
pub use std::time::Duration;

use crate::ambient::current;
use crate::{IdempotencyKey, Policy, Verdict};
use std::fmt::Display;

/// Stands in dead code, to give an async block its return type before `?` needs it.
pub fn typed<R>() -> R {
    unreachable!("only called under `if false`")
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` can't be an idempotency key, since it doesn't implement `Display`",
    label = "use text, a number, a UUID or `IdempotencyKey::digest(&[..])`"
)]
pub trait Key: Display {}

#[diagnostic::do_not_recommend]
impl<T: Display + ?Sized> Key for T {}

pub fn key<K: Key + ?Sized>(value: &K) -> IdempotencyKey {
    IdempotencyKey::new(value)
}

/// Tells enclosing calls if a retry of theirs would repeat this write without its key.
#[inline]
pub fn begin_write(key: &IdempotencyKey, is_random: bool) -> &IdempotencyKey {
    if is_random || key.as_str().is_empty() {
        current::forbid_repeat();
    }
    key
}

/// The key of a function that has a compile error, and so never runs.
pub fn placeholder_key() -> &'static IdempotencyKey {
    unreachable!("only emitted beside a compile error")
}

#[inline]
pub fn policy(policy: &Policy) -> Policy {
    *policy
}

pub const fn settings(policy: Policy) -> Settings {
    policy.0
}

/// Evaluated at compile time, where a panic is a compile error.
#[track_caller]
pub const fn checked(settings: Settings) -> Policy {
    let rules = settings.broken_rules();
    let mut index = 0;
    while index < rules.len() {
        if let Some(rule) = rules[index] {
            panic!("{}", rule.message);
        }
        index += 1;
    }
    Policy::of(settings)
}

#[diagnostic::on_unimplemented(
    message = "`#[classify(after)]` needs a `Duration` or an `Option<Duration>`, not `{Self}`",
    label = "store the wait as a `std::time::Duration`"
)]
pub trait Wait: Copy + Into<Option<Duration>> {}

#[diagnostic::do_not_recommend]
impl Wait for Duration {}

#[diagnostic::do_not_recommend]
impl Wait for Option<Duration> {}

pub fn after<W: Wait>(wait: &W) -> Verdict {
    (*wait).into().map_or(Verdict::Transient, Verdict::After)
}
