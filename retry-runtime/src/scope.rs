//! What `report` and the `testing` wrappers set for one future.

use crate::Event;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Clone, Default)]
pub(crate) struct Scope {
    /// One list for each enclosing `report`.
    pub reports: Vec<Arc<Mutex<Vec<Event>>>>,
    pub skips_waits: bool,
    pub forbids_retries: bool,
    pub jitter: Option<Arc<Mutex<Xoshiro256PlusPlus>>>,
}

tokio::task_local!(static SCOPE: Scope);

/// Runs `future` under the enclosing scope, as `change` leaves it.
pub(crate) async fn run<F: IntoFuture>(future: F, change: impl FnOnce(&mut Scope)) -> F::Output {
    let mut scope = SCOPE.try_get().unwrap_or_default();
    change(&mut scope);
    SCOPE.scope(scope, future.into_future()).await
}

#[inline]
pub(crate) fn read<R: Default>(read: impl FnOnce(&Scope) -> R) -> R {
    SCOPE.try_with(read).unwrap_or_default()
}

pub(crate) fn random(range: RangeInclusive<u64>) -> u64 {
    let seeded = read(|scope| Some(lock(scope.jitter.as_ref()?).random_range(range.clone())));
    seeded.unwrap_or_else(|| rand::random_range(range))
}

/// No lock in this crate is held while its data is half changed, so poison means nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
