//! The retry budget: congestion control for retries. First attempts are never held.
//!
//! After its backoff, a retry joins the line at its server's [`gate`]. Then the first of these that
//! applies decides what it does:
//!
//! 1. While the server is down ([`outage`]), two *scouts* follow their own backoff, and the line
//!    waits for a sign of life.
//! 2. Otherwise the line leaves, oldest call first, as fast as the server takes it: within a
//!    congestion [`window`], or after throttling at a [`pace`].
//! 3. A waiter gives up on evidence alone: another call has failed as often, as old and as late as
//!    its own last retry would have, and so have the retries of many others.
//! 4. Without such evidence, it goes anyway once it is overdue ([`Schedule`]), unless the server has
//!    shown that it is full.
//!
//! Failures that name no server may come from several, so each of those calls gets its first retry.

mod gate;
mod outage;
mod pace;
#[cfg(test)]
mod tests;
mod window;

use crate::values::lock;
use crate::values::origin::Origin;
use crate::values::time::Instant;
use gate::{Gate, Member};
use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Waker;
use std::time::Duration;

/// Keeps retries from overloading a server, by making them wait. It never holds up a first attempt.
///
/// Each function has one of its own, which keeps servers apart by itself. Pass one as `budget = ..`
/// to share it between the functions that call one server. It has no settings, and clones share it.
///
/// ```
/// use retry_runtime::{Budget, retry};
///
/// #[derive(Clone, Default)]
/// struct Billing {
///     budget: Budget,
/// }
///
/// impl Billing {
///     #[retry(budget = self.budget, idempotent)]
///     async fn invoices(&self) -> std::io::Result<Vec<u64>> {
///         Ok(vec![17])
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// assert_eq!(Billing::default().invoices().await.unwrap(), [17]);
/// # }
/// ```
#[derive(Default)]
pub struct Budget {
    /// Made at the first failure, so that `new` can be `const` and success allocates nothing.
    gates: OnceLock<Arc<Gates>>,
}

/// A gate lives for as long as any call is retrying there.
#[derive(Default)]
struct Gates {
    table: Mutex<Table>,
    /// While there is none, an answer takes no lock.
    has_any: AtomicBool,
}

#[derive(Default)]
struct Table {
    gates: HashMap<GateKey, Box<Gate>>,
    /// The latest answer that named no server, and its clock. A gate hears of it when it is next used.
    unnamed_answer: Option<(u64, Sample)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct GateKey {
    /// Tells clocks apart, since each paused runtime has its own.
    pub clock: u64,
    pub server: Option<Origin>,
    pub is_throttled: bool,
}

/// The timing of one attempt.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    pub call_began: Instant,
    pub sent: Instant,
    pub ended: Instant,
    /// How long it was allowed.
    pub limit: Duration,
}

/// An attempt that failed transiently.
#[derive(Clone, Copy)]
pub(crate) struct FailedAttempt {
    pub key: GateKey,
    pub sample: Sample,
    pub is_timeout: bool,
    /// Whether only its error named the server, so that an answer would have named none.
    pub is_unobserved: bool,
    /// The retries that its call has made, with those of inner calls.
    pub retries: u32,
}

/// What plain backoff would do with a waiter's call, if all its retries failed as the last did.
#[derive(Clone, Copy)]
pub(crate) struct Schedule {
    pub call_began: Instant,
    /// When its last retry would start, and how many it would have made by then.
    pub last_retry: Instant,
    pub retries: u32,
    /// When the waiter must go if it is still to make them all, in not much more time.
    pub overdue: Instant,
    /// When it must go if it is to make them all before its deadline.
    pub latest: Instant,
    /// When the call must be over.
    pub deadline: Instant,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Turn {
    Go,
    /// Ask again at this time, or when woken.
    AskAt(Instant),
    GiveUp,
}

/// A retrying call's place at a gate. Dropping it leaves nothing behind.
pub(crate) struct Membership {
    gates: Arc<Gates>,
    key: GateKey,
    member: Member,
}

impl Budget {
    /// A budget, which can be a `static`.
    #[must_use]
    pub const fn new() -> Self {
        Self { gates: OnceLock::new() }
    }

    /// Whether any call is retrying, and so wants to hear of the others' answers.
    #[inline]
    pub(crate) fn is_listening(&self) -> bool {
        self.gates.get().is_some_and(|gates| gates.has_any.load(Relaxed))
    }

    /// Notes an attempt that got anything but a transient failure.
    pub(crate) fn answered(
        &self,
        mut membership: Option<Membership>,
        clock: u64,
        server: Option<Origin>,
        sample: Sample,
    ) {
        let own_key = membership.as_ref().map(|membership| membership.key);
        if let Some(Membership { gates, key, member }) = &mut membership {
            gates.change(*key, |gate| gate.answered(Some(member), sample));
        }
        if !self.is_listening() {
            return;
        }
        let server = server.or(own_key.and_then(|key| key.server));
        if server.is_none() {
            lock(&self.gates().table).unnamed_answer = Some((clock, sample));
        }
        // Failures that name no server may be this one's.
        for server in server.map(Some).into_iter().chain([None]) {
            for is_throttled in [false, true] {
                let key = GateKey { clock, server, is_throttled };
                if Some(key) != own_key {
                    self.gates().change(key, |gate| gate.answered(None, sample));
                }
            }
        }
    }

    /// Notes a transient failure, and gives the call's membership if it goes on.
    pub(crate) fn failed(
        &self,
        membership: Option<Membership>,
        mut failed: FailedAttempt,
        goes_on: bool,
    ) -> Option<Membership> {
        // A timeout may name no server, and is then most likely the same one's.
        let last_server = membership.as_ref().and_then(|membership| membership.key.server);
        failed.key.server = failed.key.server.or(last_server);
        let mut membership = match membership {
            Some(membership) if membership.key == failed.key => membership,
            _ if goes_on || self.is_listening() => self.join(&failed),
            _ => return None,
        };
        let Membership { gates, key, member } = &mut membership;
        gates.change(*key, |gate| gate.failed(member, &failed, goes_on));
        goes_on.then_some(membership)
    }

    fn join(&self, failed: &FailedAttempt) -> Membership {
        let gates = Arc::clone(self.gates());
        let mut table = lock(&gates.table);
        let member =
            table.gates.entry(failed.key).or_insert_with(|| Box::new(Gate::new(failed))).join();
        gates.has_any.store(true, Relaxed);
        drop(table);
        Membership { gates, key: failed.key, member }
    }

    fn gates(&self) -> &Arc<Gates> {
        self.gates.get_or_init(Arc::default)
    }
}

impl Gates {
    /// Changes a gate if it exists, and wakes the waiters that this concerns.
    fn change<R>(&self, key: GateKey, change: impl FnOnce(&mut Gate) -> R) -> Option<R> {
        let mut table = lock(&self.table);
        let unnamed_answer = table.unnamed_answer;
        let gate = table.gates.get_mut(&key)?;
        if let Some((_, answer)) = unnamed_answer.filter(|&(clock, _)| clock == key.clock) {
            gate.hear_unnamed(answer);
        }
        let result = change(gate);
        let wakers = gate.take_wakers();
        if gate.is_empty() {
            table.gates.remove(&key);
            let left = table.gates.len();
            // With room to spare, so that it need not grow again at once.
            table.gates.shrink_to(2 * left);
            self.has_any.store(left > 0, Relaxed);
        }
        drop(table);
        wakers.into_iter().for_each(Waker::wake);
        Some(result)
    }
}

impl Membership {
    /// Asks to retry. The schedule is worked out only for a call that has to wait.
    pub fn ask(
        &mut self,
        now: Instant,
        waker: &Waker,
        schedule: impl FnOnce() -> Schedule,
    ) -> Turn {
        let ask = |gate: &mut Gate| gate.ask(&mut self.member, now, waker, schedule);
        self.gates.change(self.key, ask).unwrap_or(Turn::Go)
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        self.gates.change(self.key, |gate| gate.leave(&mut self.member));
    }
}

impl Sample {
    fn took(self) -> Duration {
        self.ended - self.sent
    }
}

impl Clone for Budget {
    fn clone(&self) -> Self {
        Self { gates: Arc::clone(self.gates()).into() }
    }
}

impl fmt::Debug for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Budget").finish_non_exhaustive()
    }
}
