//! Plain values, which every other layer shares.

pub(crate) mod causes;
pub(crate) mod classify;
pub(crate) mod event;
pub(crate) mod failure;
pub(crate) mod interrupted;
pub(crate) mod key_text;
pub(crate) mod opinions;
pub(crate) mod origin;
pub(crate) mod policy;
#[cfg(test)]
mod tests;
pub(crate) mod time;

use foldhash::{SharedSeed, quality::SeedableRandomState};
use std::hash::{BuildHasher, Hash};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Stands for `value` within this process, where only equality matters.
pub(crate) fn fingerprint(value: impl Hash) -> u64 {
    SeedableRandomState::with_seed(0, SharedSeed::global_random()).hash_one(value)
}

/// No lock in this crate is held while its data is half changed, so poison means nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
