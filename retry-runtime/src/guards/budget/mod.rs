//! The retry budget: congestion control for retries. First attempts are never held.
//!
//! Retries to one server pass a *gate*, which lives for as long as any call is retrying there.
//! A retry that the gate has no room for waits in its line.
//!
//! - After ordinary failures, a congestion [`window`] limits the retries in flight.
//! - After throttling, a [`pace`] limits the retries in each second.
//! - After a streak of failures with no answer, the server is *down*, and the line shares a few
//!   probes ([`health`], [`gate`]).
//! - A waiter's [`patience`] is the schedule that plain backoff would have given it. That is what
//!   keeps the budget from ever being worse.

mod gate;
mod health;
mod pace;
mod patience;
#[cfg(test)]
mod tests;
mod window;

use crate::values::failure::Origin;
use crate::values::lock;
use gate::{Gate, Standing};
pub(crate) use health::{Lane, Setback};
pub(crate) use patience::{Patience, Turn};
use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Waker;
use std::time::Instant;
pub(crate) use window::Sample;

/// Origins are spread over this many counters, so that few answers meet a listener not their own.
const LISTENER_SLOTS: u8 = 32;
/// The table of gates shrinks to this many times its content, so that it need not grow again at once.
const SPARE_ROOM: usize = 2;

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
    shared: OnceLock<Arc<Shared>>,
}

#[derive(Default)]
struct Shared {
    gates: Mutex<HashMap<Lane, Box<Gate>>>,
    /// How many gates want to hear of an answer. While none does, answers take no lock.
    listeners: [AtomicU32; LISTENER_SLOTS as usize],
    /// How many gates are named by errors alone, and the answers that named no server meanwhile.
    unobserved_gates: AtomicU32,
    unnamed_answers: AtomicU32,
}

/// A retrying call's membership of a gate. Dropping it leaves nothing behind.
pub(crate) struct Seat {
    shared: Arc<Shared>,
    lane: Lane,
    standing: Standing,
}

impl Budget {
    /// A budget, which can be a `static`.
    #[must_use]
    pub const fn new() -> Self {
        Self { shared: OnceLock::new() }
    }

    #[inline]
    pub(crate) fn is_listening(&self, origin: Option<Origin>) -> bool {
        self.shared.get().is_some_and(|shared| {
            shared.listeners(origin).load(Relaxed) > 0
                || shared.listeners(None).load(Relaxed) > 0
                || (origin.is_none() && shared.unobserved_gates.load(Relaxed) > 0)
        })
    }

    /// Notes an attempt that got anything but a transient failure.
    pub(crate) fn answered(
        &self,
        mut seat: Option<Seat>,
        clock: u64,
        origin: Option<Origin>,
        sample: Sample,
    ) {
        let own = seat.as_ref().map(|seat| seat.lane);
        if let Some(Seat { shared, lane, standing }) = &mut seat {
            shared.change(*lane, |gate| gate.answered(standing, sample));
        }
        let origin = origin.or(own.and_then(|lane| lane.origin));
        if !self.is_listening(origin) {
            return;
        }
        if origin.is_none() {
            self.shared().unnamed_answers.fetch_add(1, Relaxed);
        }
        // Failures that name no server may be this one's.
        let origins = origin.map(Some).into_iter().chain([None]);
        for origin in origins.filter(|&origin| self.shared().listeners(origin).load(Relaxed) > 0) {
            let lanes = [false, true].map(|is_throttled| Lane { clock, origin, is_throttled });
            for lane in lanes.into_iter().filter(|&lane| Some(lane) != own) {
                self.shared().change(lane, |gate| gate.answered(&mut Standing::Resting, sample));
            }
        }
    }

    /// Notes a transient failure, and gives the call's seat if it goes on.
    pub(crate) fn failed(
        &self,
        seat: Option<Seat>,
        mut setback: Setback,
        goes_on: bool,
    ) -> Option<Seat> {
        // A timeout may name no server, and is then most likely the same one's.
        setback.lane.origin =
            setback.lane.origin.or(seat.as_ref().and_then(|seat| seat.lane.origin));
        let mut seat = match seat {
            Some(seat) if seat.lane == setback.lane => seat,
            _ if goes_on => self.join(&setback),
            _ => return None,
        };
        seat.shared.change(seat.lane, |gate| gate.failed(&mut seat.standing, &setback));
        goes_on.then_some(seat)
    }

    fn join(&self, setback: &Setback) -> Seat {
        let (shared, lane) = (Arc::clone(self.shared()), setback.lane);
        let mut gates = lock(&shared.gates);
        let gate = gates.entry(lane).or_insert_with(|| Box::new(Gate::new(setback)));
        gate.members += 1;
        if setback.is_unobserved && gate.unnamed_answers.is_none() {
            gate.unnamed_answers = Some(shared.unnamed_answers.load(Relaxed));
            shared.unobserved_gates.fetch_add(1, Relaxed);
        }
        drop(gates);
        Seat { shared, lane, standing: Standing::Resting }
    }

    fn shared(&self) -> &Arc<Shared> {
        self.shared.get_or_init(Arc::default)
    }
}

impl Shared {
    #[inline]
    fn listeners(&self, origin: Option<Origin>) -> &AtomicU32 {
        // An origin's lowest bit is always set.
        let slot =
            origin.map_or(0, |origin| 1 + (origin.0.get() >> 1) % u32::from(LISTENER_SLOTS - 1));
        &self.listeners[usize::try_from(slot).unwrap_or_default()]
    }

    /// Changes a gate if it exists, and wakes the waiters that this concerns.
    fn change<R>(&self, lane: Lane, change: impl FnOnce(&mut Gate) -> R) -> Option<R> {
        let mut gates = lock(&self.gates);
        let is_alone = gates.len() == 1;
        let gate = gates.get_mut(&lane)?;
        gate.is_alone = is_alone;
        gate.hear_unnamed(self.unnamed_answers.load(Relaxed));
        let was_listening = gate.is_listening();
        let result = change(gate);
        let (is_listening, wakers) = (gate.is_listening() && gate.members > 0, gate.take_wakers());
        match (was_listening, is_listening) {
            (false, true) => drop(self.listeners(lane.origin).fetch_add(1, Relaxed)),
            (true, false) => drop(self.listeners(lane.origin).fetch_sub(1, Relaxed)),
            _ => {}
        }
        if gate.members == 0 {
            self.unobserved_gates.fetch_sub(gate.unnamed_answers.is_some().into(), Relaxed);
            gates.remove(&lane);
            let room = SPARE_ROOM * gates.len();
            gates.shrink_to(room);
        }
        drop(gates);
        wakers.into_iter().for_each(Waker::wake);
        Some(result)
    }
}

impl Seat {
    /// Asks to retry after `failures` failed attempts.
    pub fn ask(
        &mut self,
        now: Instant,
        failures: u32,
        waker: &Waker,
        patience: impl Fn() -> Patience,
    ) -> Turn {
        let ask = |gate: &mut Gate| gate.ask(&mut self.standing, now, failures, waker, patience);
        self.shared.change(self.lane, ask).unwrap_or(Turn::Go)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.shared.change(self.lane, |gate| gate.leave(&mut self.standing));
    }
}

impl Clone for Budget {
    fn clone(&self) -> Self {
        Self { shared: Arc::clone(self.shared()).into() }
    }
}

impl fmt::Debug for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Budget").finish_non_exhaustive()
    }
}
