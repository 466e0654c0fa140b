//! Joins the engine to the clock, the thread-local and the observers, for every driver alike.
//!
//! Nothing here is generic, sleeps or decides. This file begins attempts, and `settle` ends them.

use super::site::Options;
use crate::ambient::clock::Clock;
use crate::ambient::keys;
use crate::ambient::seen::Seen;
use crate::ambient::stack::{self, Entered, Frame};
use crate::engine::{Admission, Engine, Now, Permit, Terms};
use crate::telemetry::logs;
use crate::values::event::{BreakerState, Stop};
use crate::values::key::IdempotencyKey;
use crate::values::policy::{NEVER, Nanos, nanos};
use std::task::Waker;
use std::time::{Duration, Instant};

pub(super) struct Call<'a> {
    pub options: Options<'a>,
    pub state: State,
}

/// All of a call but its options, so that a driver which owns those can keep it.
#[expect(clippy::struct_excessive_bools, reason = "independent facts")]
pub(super) struct State {
    pub started: Instant,
    pub engine: Engine,
    /// Of the attempt that is running, or else the last one.
    pub permit: Permit,
    pub seen: Seen,
    pub phase: Phase,
    pub clock: Clock,
    /// Whether the function's error can be made from `Interrupted`.
    pub can_interrupt: bool,
    /// Whether `stop_on` is ready.
    pub is_stopped: bool,
    pub was_cut: bool,
    /// Whether the coming wait takes no time.
    pub must_yield: bool,
    /// Whether a request with this call's key may have arrived without our hearing back.
    pub outcome_is_unknown: bool,
    /// Whether its last poll had no attempt or wrapper around it, so that nothing needs telling.
    pub is_alone: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    New,
    Running,
    Waiting,
    /// No further attempt could start, and nobody has been told yet.
    Refused(Stop),
    Over,
}

impl State {
    #[inline]
    pub fn new(clock: Clock) -> Self {
        Self {
            started: clock.now(),
            engine: Engine::default(),
            permit: Permit { number: 0, began: 0, ticket: None },
            seen: Seen::default(),
            phase: Phase::New,
            clock,
            can_interrupt: true,
            is_stopped: false,
            was_cut: false,
            must_yield: false,
            outcome_is_unknown: false,
            is_alone: false,
        }
    }
}

impl Call<'_> {
    #[inline]
    pub fn admit_first(&mut self) {
        if self.options.overrides.is_some() {
            return self.admit_first_with_guards();
        }
        let admission =
            self.state.engine.admit_first(self.options.terms(), self.state.started, true);
        self.follow(admission);
    }

    #[inline(never)]
    fn admit_first_with_guards(&mut self) {
        let State { started, can_interrupt, .. } = self.state;
        if self.options.key().is_some_and(|key| !keys::admit_call(key, can_interrupt))
            && can_interrupt
        {
            self.state.phase = Phase::Refused(Stop::Unrepeatable);
            return;
        }
        let admission =
            self.state.engine.admit_first(admission_terms(&self.options), started, can_interrupt);
        self.follow(admission);
    }

    /// Starts or refuses the next attempt, or tells when to ask again.
    ///
    /// A call can be refused only if it `has_result` to return, or can make an error.
    pub fn admit(&mut self, waker: &Waker, has_result: bool) -> Option<Instant> {
        let (now, can_stop) = (self.now(), has_result || self.state.can_interrupt);
        let admission =
            self.state.engine.admit(admission_terms(&self.options), now, waker, can_stop);
        self.follow(admission)
    }

    /// Starts the next attempt, which its driver has already made.
    pub fn assume_attempt(&mut self) {
        let now = self.now();
        let admission = self.state.engine.issue(
            admission_terms(&self.options),
            now.instant(),
            now.elapsed,
            false,
        );
        self.follow(admission);
    }

    #[inline]
    fn follow(&mut self, admission: Admission) -> Option<Instant> {
        match admission {
            Admission::WaitUntil(time) => return Some(self.instant(time)),
            Admission::Stop(stop) => self.state.phase = Phase::Refused(stop),
            Admission::Go(permit) => {
                (self.state.permit, self.state.phase, self.state.was_cut) =
                    (permit, Phase::Running, false);
                if permit.ticket.is_some_and(|ticket| ticket.is_probe) {
                    self.begin_probe();
                }
            }
        }
        None
    }

    #[cold]
    fn begin_probe(&mut self) {
        self.state.seen.notes().probe_of =
            self.options.terms().breaker.map(crate::guards::Breaker::id);
        self.log_breaker(BreakerState::HalfOpen);
    }

    /// Makes the attempt the innermost one, for a poll of its body or for judging it.
    #[inline(never)]
    pub fn enter(&mut self) -> Entered<'_> {
        let (site, state) = (self.options.site, &mut self.state);
        let (entered, is_alone) = Entered::new(&mut state.seen, |frame| {
            (frame.number, frame.clock, frame.started) =
                (state.permit.number, state.clock, state.started);
            (frame.limit, frame.fresh_limit) = (site.first_limit, site.first_limit);
            frame.claim = site.claim;
            if self.options.overrides.is_some() || state.permit.number > 1 {
                describe_in_full(frame, &self.options, &state.permit);
            }
        });
        state.is_alone = is_alone;
        entered
    }

    /// The same with what another has `seen`, and under another `limit` if one is given.
    pub fn enter_apart<'s>(&self, seen: &'s mut Seen, limit: Option<Nanos>) -> Entered<'s> {
        let State { started, permit, clock, .. } = self.state;
        let describe = |frame: &mut Frame| {
            (frame.number, frame.clock, frame.started) = (permit.number, clock, started);
            frame.claim = self.options.site.claim;
            describe_in_full(frame, &self.options, &permit);
            frame.limit = limit.unwrap_or(frame.limit);
        };
        Entered::new(seen, describe).0
    }

    /// Runs the body, or one poll of it. Tells too whether that moved the attempt's limit.
    #[inline]
    pub fn run<R>(&mut self, body: impl FnOnce() -> R) -> (R, bool) {
        self.before_poll();
        let entered = self.enter();
        let result = body();
        drop(entered);
        (result, self.after_poll())
    }

    /// The body goes on, so an inner call's failure did not end the attempt at once.
    #[inline]
    pub fn before_poll(&mut self) {
        if let Some(inner) =
            self.state.seen.notes.as_mut().and_then(|notes| notes.inner_failure.as_mut())
        {
            inner.is_fresh = false;
        }
    }

    #[inline]
    pub fn after_poll(&mut self) -> bool {
        let progressed = self.state.seen.notes.as_mut().and_then(|notes| notes.progressed.take());
        progressed.map(|time| self.restart(time)).is_some()
    }

    #[cold]
    fn restart(&mut self, time: Instant) {
        let (permit, breaker) =
            self.state.engine.restart(self.state.permit, self.options.terms(), time);
        (self.state.permit, self.state.started, self.state.seen.notes().skipped) =
            (permit, time, Duration::ZERO);
        if let Some(state) = breaker {
            self.log_breaker(state);
        }
    }

    /// When the attempt is cut.
    #[inline]
    pub fn cut_at(&self) -> Option<Instant> {
        let Self { options, state } = self;
        let is_plain = options.overrides.is_none() && state.permit.number == 1;
        self.cut_after(if is_plain {
            options.site.first_limit
        } else {
            state.permit.limit(options.terms().settings)
        })
    }

    #[inline]
    pub fn cut_after(&self, limit: Nanos) -> Option<Instant> {
        (limit != NEVER && self.state.can_interrupt).then(|| self.instant(limit))
    }

    #[cold]
    pub fn log_breaker(&self, state: BreakerState) {
        if let Some(breaker) = self.options.terms().breaker {
            logs::breaker(self.options.name().text, state, breaker.open_for);
        }
    }

    #[cold]
    pub fn now(&self) -> Now {
        let State { started, clock, is_stopped, ref seen, .. } = self.state;
        let elapsed = clock.now() - started;
        // Skipped waits count against an enclosing limit too, though that call has not aged.
        let skipped = seen.notes.as_ref().map_or(Duration::ZERO, |notes| notes.skipped);
        let enclosing_limit =
            stack::time_left().map_or(NEVER, |left| nanos(elapsed.saturating_sub(skipped) + left));
        Now { started, elapsed: nanos(elapsed), enclosing_limit, clock: clock.id(), is_stopped }
    }

    #[inline]
    fn instant(&self, time: Nanos) -> Instant {
        self.state.started + Duration::from_nanos(time)
    }
}

/// A probe's own inner calls must pass its breaker, or one that they share could never close.
fn admission_terms<'o>(options: &'o Options<'_>) -> Terms<'o> {
    let terms = options.terms();
    let is_probed = |id| {
        stack::any(|frame| {
            frame.seen.notes.as_ref().is_some_and(|notes| notes.probe_of == Some(id))
        })
    };
    Terms {
        breaker: terms.breaker.filter(|breaker| breaker.is_closed() || !is_probed(breaker.id())),
        ..terms
    }
}

#[inline(never)]
fn describe_in_full(frame: &mut Frame, options: &Options<'_>, permit: &Permit) {
    let settings = options.terms().settings;
    (frame.limit, frame.fresh_limit) = (permit.limit(settings), settings.first_limit());
    frame.key = options.key().map(IdempotencyKey::shared_text);
}
