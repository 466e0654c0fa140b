//! Runs a future under what `within`, `report`, a `testing` wrapper or `#[observe(read_only)]` sets.

use super::within::Deadline;
use crate::engine::ledger::Ledger;
use crate::platform::TaskId;
use crate::values::event::Event;
use crate::values::time::Instant;
use crate::values::{fingerprint, lock};
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};
use std::task::{Context, Poll, ready};

/// What the wrappers around one future have set.
#[derive(Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each wrapper sets its own")]
pub(crate) struct Scope {
    /// One for each enclosing `report`.
    pub reports: Vec<Arc<Mutex<Record>>>,
    pub deadline: Option<Deadline>,
    pub handler: Option<Arc<Handler>>,
    pub is_read_only: bool,
    pub loses_replies: bool,
    pub skips_waits: bool,
    pub forbids_retries: bool,
    pub jitter: Option<Arc<Mutex<Xoshiro256PlusPlus>>>,
    pub(super) task: TaskId,
}

/// What the calls in a server's handler have to tell its caller.
#[derive(Default)]
pub(crate) struct Handler {
    /// Whether one has used up its retries, or was told not to retry.
    pub has_given_up: AtomicBool,
    /// Whether one has failed for lack of the caller's time.
    pub is_out_of_time: AtomicBool,
}

/// What one `report` has gathered.
#[derive(Default)]
pub(crate) struct Record {
    pub events: Vec<Event>,
    pub backups: Vec<bool>,
    pub ledger: Ledger,
}

/// Runs `future` under the scope that first polls it, as `change` leaves that, and maps its output.
pub(crate) fn run<F: IntoFuture, C: Fn(&mut Scope), M: Fn(F::Output, &Scope) -> O, O>(
    future: F,
    change: C,
    finish: M,
) -> Scoped<F::IntoFuture, C, M> {
    Scoped::new(future.into_future(), change, finish)
}

/// What a wrapper sets. Unlike a closure's, the type of an implementation can be named.
pub(crate) trait Change {
    fn apply(&self, scope: &mut Scope);
}

impl<F: Fn(&mut Scope)> Change for F {
    fn apply(&self, scope: &mut Scope) {
        self(scope);
    }
}

pin_project_lite::pin_project! {
    // Not an `async fn`, which would store the future twice.
    pub(crate) struct Scoped<F, C, M> {
        #[pin]
        future: Option<F>,
        scope: Option<Arc<Scope>>,
        change: C,
        finish: M,
    }
}

impl<F, C, M> Scoped<F, C, M> {
    pub fn new(future: F, change: C, finish: M) -> Self {
        Self { future: Some(future), scope: None, change, finish }
    }
}

impl<F: Future, C: Change, M: Fn(F::Output, &Scope) -> O, O> Future for Scoped<F, C, M> {
    type Output = O;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<O> {
        let mut this = self.project();
        let scope = this.scope.get_or_insert_with(|| derive(|scope| this.change.apply(scope)));
        let poll = within(scope, || {
            let output = ready!(
                this.future.as_mut().as_pin_mut().expect("polled after it was ready").poll(cx)
            );
            // It may still hold calls, as a timeout that has elapsed does, and they report their drop.
            this.future.set(None);
            Poll::Ready(output)
        });
        poll.map(|output| (this.finish)(output, scope))
    }
}

/// The same for blocking code.
pub(crate) fn run_blocking<R, O>(
    work: impl FnOnce() -> R,
    change: impl FnOnce(&mut Scope),
    finish: impl FnOnce(R, &Scope) -> O,
) -> O {
    let mut scope = derive(change);
    finish(within(&mut scope, work), &scope)
}

fn derive(change: impl FnOnce(&mut Scope)) -> Arc<Scope> {
    let mut scope = read(Scope::clone);
    change(&mut scope);
    Arc::new(scope)
}

fn within<R>(scope: &mut Arc<Scope>, run: impl FnOnce() -> R) -> R {
    struct Restore(Option<Arc<Scope>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            super::with(|context| context.scope = self.0.take());
        }
    }
    // A future can be moved into another task between polls.
    let task = TaskId::current();
    if scope.task != task {
        Arc::make_mut(scope).task = task;
    }
    let _restore = Restore(super::with(|context| context.scope.replace(Arc::clone(scope))));
    run()
}

#[inline]
pub(crate) fn read<R: Default>(read: impl FnOnce(&Scope) -> R) -> R {
    super::with(|context| context.scope().map(read).unwrap_or_default())
}

/// A seed for one call's jitter. A thread's own generator would be gone while the thread ends.
pub(crate) fn seed(now: Instant) -> u64 {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    // In a browser, fingerprints and the clock may be the same for every client.
    static SALT: LazyLock<Option<[u8; 16]>> = LazyLock::new(super::key::random_bytes);
    let seeded = read(|scope| Some(lock(scope.jitter.as_ref()?).random()));
    seeded.unwrap_or_else(|| fingerprint((*SALT, CALLS.fetch_add(1, Relaxed), now)))
}
