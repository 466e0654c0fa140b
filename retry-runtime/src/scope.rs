//! What `report` and the `testing` wrappers set for one future.

use crate::Event;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use std::ops::RangeInclusive;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};

#[derive(Clone, Default)]
pub(crate) struct Scope {
    /// One list for each enclosing `report`.
    pub reports: Vec<Arc<Mutex<Vec<Event>>>>,
    pub skips_waits: bool,
    pub forbids_retries: bool,
    pub jitter: Option<Arc<Mutex<Xoshiro256PlusPlus>>>,
}

tokio::task_local!(static SCOPE: Arc<Scope>);

/// Runs `future` under the scope that first polls it, as `change` leaves that, and maps its output.
pub(crate) fn run<F: IntoFuture, O>(
    future: F,
    change: impl Fn(&mut Scope),
    finish: impl Fn(F::Output, &Scope) -> O,
) -> impl Future<Output = O> {
    Scoped { future: future.into_future(), scope: None, change, finish }
}

pin_project_lite::pin_project! {
    // Not an `async fn`, which would store the future twice.
    struct Scoped<F, C, M> {
        #[pin]
        future: F,
        scope: Option<Arc<Scope>>,
        change: C,
        finish: M,
    }
}

impl<F: Future, C: Fn(&mut Scope), M: Fn(F::Output, &Scope) -> O, O> Future for Scoped<F, C, M> {
    type Output = O;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<O> {
        let this = self.project();
        let scope = this.scope.get_or_insert_with(|| {
            let mut scope = read(Scope::clone);
            (this.change)(&mut scope);
            Arc::new(scope)
        });
        let output = SCOPE.sync_scope(Arc::clone(scope), || this.future.poll(cx));
        output.map(|output| (this.finish)(output, scope))
    }
}

#[inline]
pub(crate) fn read<R: Default>(read: impl FnOnce(&Scope) -> R) -> R {
    SCOPE.try_with(|scope| read(scope)).unwrap_or_default()
}

pub(crate) fn random(range: RangeInclusive<u64>) -> u64 {
    let seeded = read(|scope| Some(lock(scope.jitter.as_ref()?).random_range(range.clone())));
    seeded.unwrap_or_else(|| rand::random_range(range))
}

/// No lock in this crate is held while its data is half changed, so poison means nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
