//! The circuit breaker.

#[cfg(any(feature = "tower", feature = "reqwest-middleware"))]
mod servers;

use crate::platform::Clock;
use crate::values::event::BreakerState;
use crate::values::lock;
use crate::values::time::Instant;
use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

/// Stops calls to a server that keeps failing, for `#[retry(breaker = ..)]`.
///
/// So many transient failures in a row open it, and so do 5xx answers that say not to retry. Any
/// other answer resets the count, throttling too. While it is
/// open, calls fail at once and calls under way stop retrying. Then one probe passes, whose result
/// closes it or opens it again. Clones share their state.
///
/// ```
/// use retry_runtime::{Breaker, BreakerState, retry};
/// use std::{io, time::Duration};
///
/// static PAYMENTS: Breaker = Breaker::new(3, Duration::from_secs(30));
///
/// #[retry(breaker = PAYMENTS, idempotent)]
/// async fn balance() -> io::Result<u64> {
///     Err(io::ErrorKind::ConnectionRefused.into())
/// }
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// assert!(balance().await.is_err());
/// assert_eq!(PAYMENTS.state(), BreakerState::Open);
/// # }
/// ```
pub struct Breaker {
    threshold: u32,
    pub(crate) open_for: Duration,
    /// Made on first use, so that `new` can be `const`.
    shared: OnceLock<Arc<Shared>>,
}

#[derive(Default)]
struct Shared {
    /// A copy of `Machine::summary`, so that a healthy server's calls take no lock.
    summary: AtomicU32,
    machine: Mutex<Machine>,
    #[cfg(any(feature = "tower", feature = "reqwest-middleware"))]
    servers: servers::Servers,
}

#[derive(Default)]
struct Machine {
    /// Counts the openings, so that results from before the last one can be told apart.
    era: u16,
    failures: u32,
    opened: Option<Instant>,
    has_probe: bool,
}

/// The one place for an attempt at a half-open breaker. Dropping it frees the place.
pub(crate) struct Probe {
    shared: Arc<Shared>,
    era: u16,
}

/// An attempt's leave to pass.
#[derive(Clone, Copy)]
pub(crate) struct Ticket {
    era: u16,
    pub is_probe: bool,
}

const IS_OPEN: u32 = 1 << 16;
const HAS_FAILURES: u32 = 1 << 17;

impl Breaker {
    /// A breaker that `failures` transient failures in a row open for `open_for`. 0 acts as 1.
    #[must_use]
    pub const fn new(failures: u32, open_for: Duration) -> Self {
        Self { threshold: failures, open_for, shared: OnceLock::new() }
    }

    /// Its state now.
    #[must_use]
    pub fn state(&self) -> BreakerState {
        self.state_at(Clock::Async.now())
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.shared().summary.load(Relaxed) & IS_OPEN == 0
    }

    pub(crate) fn state_at(&self, now: Instant) -> BreakerState {
        if self.is_closed() {
            BreakerState::Closed
        } else {
            self.state_of(&lock(&self.shared().machine), now)
        }
    }

    pub(crate) fn admit(&self, now: Instant) -> Option<(Ticket, Option<Probe>)> {
        let shared = self.shared();
        if let Ok(era) = u16::try_from(shared.summary.load(Relaxed) & !HAS_FAILURES) {
            return Some((Ticket { era, is_probe: false }, None));
        }
        let ticket = shared.change(|machine| match self.state_of(machine, now) {
            BreakerState::Closed => Some(Ticket { era: machine.era, is_probe: false }),
            BreakerState::HalfOpen if !machine.has_probe => {
                machine.has_probe = true;
                Some(Ticket { era: machine.era, is_probe: true })
            }
            BreakerState::HalfOpen | BreakerState::Open => None,
        })?;
        Some((
            ticket,
            ticket.is_probe.then(|| Probe { shared: Arc::clone(shared), era: ticket.era }),
        ))
    }

    /// Takes back the ticket of an attempt that was answered. Gives the new state, if it changed.
    pub(crate) fn answered(&self, ticket: Ticket) -> Option<BreakerState> {
        if self.shared().summary.load(Relaxed) & (IS_OPEN | HAS_FAILURES) == 0 {
            return None;
        }
        self.shared().change(|machine| {
            if machine.era == ticket.era {
                *machine = Machine { era: machine.era, ..Machine::default() };
            }
        });
        ticket.is_probe.then_some(BreakerState::Closed)
    }

    /// The same for an attempt that failed transiently.
    pub(crate) fn failed(&self, ticket: Ticket, now: Instant) -> Option<BreakerState> {
        self.shared().change(|machine| {
            if machine.era != ticket.era {
                return None;
            }
            machine.failures += 1;
            (ticket.is_probe || machine.failures >= self.threshold).then(|| {
                let era = machine.era.wrapping_add(1);
                *machine = Machine { era, opened: Some(now), ..Machine::default() };
                BreakerState::Open
            })
        })
    }

    fn state_of(&self, machine: &Machine, now: Instant) -> BreakerState {
        match machine.opened {
            None => BreakerState::Closed,
            Some(opened) if now - opened < self.open_for => BreakerState::Open,
            Some(_) => BreakerState::HalfOpen,
        }
    }

    fn shared(&self) -> &Arc<Shared> {
        self.shared.get_or_init(Arc::default)
    }
}

impl Shared {
    fn change<R>(&self, change: impl FnOnce(&mut Machine) -> R) -> R {
        let mut machine = lock(&self.machine);
        let result = change(&mut machine);
        self.summary.store(machine.summary(), Relaxed);
        result
    }
}

impl Probe {
    pub fn is_of(&self, breaker: &Breaker) -> bool {
        Arc::ptr_eq(&self.shared, breaker.shared())
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        self.shared.change(|machine| machine.has_probe &= machine.era != self.era);
    }
}

impl Machine {
    fn summary(&self) -> u32 {
        let flag = |is_set, flag| if is_set { flag } else { 0 };
        u32::from(self.era)
            + flag(self.opened.is_some(), IS_OPEN)
            + flag(self.failures > 0, HAS_FAILURES)
    }
}

impl fmt::Debug for Breaker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Breaker").field("state", &self.state()).finish_non_exhaustive()
    }
}

impl Clone for Breaker {
    fn clone(&self) -> Self {
        Self { shared: Arc::clone(self.shared()).into(), ..*self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_resets_the_count() {
        let (breaker, now) = (Breaker::new(2, Duration::MAX), Instant::now());
        breaker.failed(breaker.admit(now).unwrap().0, now);
        breaker.answered(breaker.admit(now).unwrap().0);
        assert_eq!(breaker.failed(breaker.admit(now).unwrap().0, now), None);
    }

    #[test]
    fn a_healthy_servers_calls_take_no_lock() {
        let (breaker, now) = (Breaker::new(2, Duration::ZERO), Instant::now());
        breaker.failed(breaker.admit(now).unwrap().0, now);
        breaker.answered(breaker.admit(now).unwrap().0);
        let (_held, clone) = (lock(&breaker.shared().machine), breaker.clone());
        let (sender, receiver) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            sender.send((clone.answered(clone.admit(now).unwrap().0), clone.state_at(now)))
        });
        assert_eq!(
            receiver.recv_timeout(Duration::from_secs(30)),
            Ok((None, BreakerState::Closed))
        );
    }
}
