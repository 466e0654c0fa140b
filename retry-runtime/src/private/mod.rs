//! All that generated code names. None of it is public API.

#![allow(missing_docs, clippy::must_use_candidate, clippy::unused_self, clippy::missing_errors_doc)]

mod arguments;
mod derived;
mod hooks;
mod macros;
pub mod pass;
mod probes;
mod streams;

pub use crate::drivers::call::Call;
pub use crate::drivers::options::{Overrides, Site, Source};
pub use crate::engine::ledger::KeyIn;
pub use crate::guards::Hedger;
pub use crate::values::causes::{Known, downcast};
pub use crate::values::opinions::Registered;
pub use arguments::{Argument, fresh_copy};
pub use derived::{Cause, after, first_opinion, judged_with, registered};
pub use hooks::Hooked;
pub use inventory::submit;
pub use retry_macros::__policy as policy_from_options;
pub use retry_macros::__retrying as retry_block;
pub use retry_rules::{Backoff, Jitter, Settings, Statuses};
pub use std::future::IntoFuture;
pub use std::ops::ControlFlow::{Break, Continue};
pub use std::option::Option::{None, Some};
pub use std::pin::pin;
pub use std::result::Result::{Err, Ok};
pub use std::time::Duration;
pub use streams::{Captured, Lent, Shared, content, lent};

use crate::context::scope;
use crate::{IdempotencyKey, Policy};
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

/// Runs the body of a function with `#[observe(read_only)]`.
pub fn read_only<F: Future>(body: F) -> impl Future<Output = F::Output> {
    scope::run(body, |scope| scope.is_read_only = true, |output, _| output)
}

pub fn read_only_blocking<R>(body: impl FnOnce() -> R) -> R {
    scope::run_blocking(body, |scope| scope.is_read_only = true, |output, _| output)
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
    message = "a repeated POST or PATCH can apply twice, and with a `{Self}` this call looks like one",
    label = "only a call with a number, such as `blog.post(17)`, is taken for something else",
    note = "replace `idempotent` with `key = order.id` and send `idempotency_key`; if it only reads, add \
            `#[observe(read_only)]`; or say why a repeat is safe with `idempotent = \"reason\"`"
)]
pub trait Number {}

macro_rules! numbers {
    ($($number:ty),*) => {$(#[diagnostic::do_not_recommend] impl Number for $number {})*};
}
numbers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);

#[diagnostic::do_not_recommend]
impl<N: Number> Number for &N {}

/// Passes the argument of a `.post(..)` that is no request.
pub fn number<N: Number>(number: N) -> N {
    number
}
