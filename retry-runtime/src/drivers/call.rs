//! The one type of call behind every form. It joins the engine to the clock, the thread-local and
//! the telemetry. Nothing here is generic, sleeps or decides.

use super::options::{Options, Site, Source};
use crate::context::writes::{self, Claim};
use crate::context::{self, CallInfo, Entered, Frame, scope, within};
use crate::engine::attempt_log::AttemptLog;
use crate::engine::ledger::{Ledger, WriteId};
use crate::engine::{Admission, Engine, Entrance, Situation};
use crate::platform::{Clock, Step};
use crate::values::event::{BreakerState, Stop};
use crate::values::policy::{NEVER, Nanos, nanos};
use crate::values::time::Instant;
use std::task::Waker;
use std::time::Duration;

#[expect(clippy::struct_excessive_bools, reason = "independent facts")]
pub struct Call<'a> {
    pub(super) options: Options<'a>,
    pub(super) engine: Engine,
    pub(super) ledger: Ledger,
    /// Of the attempt that is running.
    pub(super) log: AttemptLog,
    pub(super) phase: Phase,
    pub(super) clock: Clock,
    claim: Claim,
    /// Whether the function's error can be made from `Interrupted`.
    pub(super) can_interrupt: bool,
    /// Whether `stop_on` is ready.
    pub(super) is_stopped: bool,
    /// Whether the last attempt was cut.
    pub(super) was_cut: bool,
    /// Whether the coming wait takes no time.
    pub(super) must_yield: bool,
    /// Whether `testing::lose_replies` has taken its one success.
    pub(super) has_lost_reply: bool,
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

impl<'a> Call<'a> {
    #[inline]
    #[must_use]
    pub fn new(source: Source<'a>) -> Self {
        let options = Options::new(source);
        let clock = if options.site().has(Site::BLOCKING) { Clock::System } else { Clock::Async };
        let claim = if options.site().has(Site::REASON) { Claim::Reasoned } else { Claim::Plain };
        Self {
            claim,
            engine: Engine::new(clock.now()),
            ledger: Ledger::default(),
            log: AttemptLog::new(1, 0),
            phase: Phase::New,
            clock,
            can_interrupt: true,
            is_stopped: false,
            was_cut: false,
            must_yield: false,
            has_lost_reply: false,
            options,
        }
    }

    #[inline]
    pub(crate) fn with_claim(mut self, claim: Claim) -> Self {
        self.claim = claim;
        self
    }

    /// Starts or refuses the first attempt.
    #[inline(never)]
    pub(super) fn admit_first(&mut self) {
        let is_plain = context::is_empty() && self.options.key().is_none();
        let entrance = if is_plain {
            Entrance { can_stop: self.can_interrupt, ..Entrance::default() }
        } else {
            self.first_entrance()
        };
        let admitted = self.engine.admit_first(self.options.config(), entrance, &mut self.log);
        match admitted {
            Ok(()) => self.begin_attempt(),
            Err(stop) => self.phase = Phase::Refused(stop),
        }
    }

    #[inline(never)]
    fn first_entrance(&mut self) -> Entrance {
        context::with_innermost(Frame::go_on);
        let mut entrance = self.entrance(self.can_interrupt);
        entrance.is_late = self.end_of_within() == 0;
        if let Some(key) = self.options.key() {
            let id = WriteId::new();
            self.ledger = Ledger::keyed(key.shared_text(), self.options.site().key_in, id);
            entrance.has_new_key =
                writes::begin_keyed_call(id, key.as_str(), self.can_interrupt).is_err();
        }
        entrance
    }

    /// Starts or refuses the next attempt, once it is time.
    ///
    /// A call can be refused only if it `has_result` to return, or can make an error.
    pub(super) fn admit(&mut self, waker: &Waker, has_result: bool) -> Step<()> {
        let (situation, entrance) =
            (self.situation(), self.entrance(has_result || self.can_interrupt));
        let admission = self.engine.admit(self.options.config(), &situation, entrance, waker);
        self.follow(admission)
    }

    /// Starts the next attempt, which its driver has already made.
    pub(super) fn assume_attempt(&mut self) {
        let (entrance, began) = (self.entrance(false), self.elapsed());
        let admission = self.engine.begin(self.options.config(), entrance, began);
        self.follow(admission);
    }

    fn follow(&mut self, admission: Admission) -> Step<()> {
        match admission {
            Admission::WaitUntil(time) => return Step::Until(time),
            Admission::Stop(stop) => self.phase = Phase::Refused(stop),
            Admission::Go(log) => {
                self.log = log;
                self.begin_attempt();
            }
        }
        Step::Done(())
    }

    #[inline]
    fn begin_attempt(&mut self) {
        self.ledger.begin_attempt();
        self.phase = Phase::Running;
        self.was_cut = false;
        if self.log.ticket().is_some_and(|ticket| ticket.is_probe) {
            self.log_breaker(Some(BreakerState::HalfOpen));
        }
    }

    /// Makes the attempt the innermost one, for a poll of its body or for judging it.
    #[inline(never)]
    pub(super) fn enter(&mut self) -> Entered<'_> {
        let info = self.info();
        context::enter(&mut self.log, &mut self.ledger, info)
    }

    #[inline]
    pub(super) fn info(&self) -> CallInfo {
        let first_limit = self.options.settings().first_limit();
        CallInfo {
            limit: if self.log.number() == 1 { first_limit } else { self.limit() },
            started: self.engine.started(),
            first_limit,
            claim: self.claim,
            clock: self.clock,
            cuts: self.cuts(),
        }
    }

    /// Runs code that belongs to the attempt.
    #[inline]
    pub(crate) fn in_attempt<R>(&mut self, code: impl FnOnce() -> R) -> R {
        let _entered = self.enter();
        code()
    }

    /// Acts on a call of `progress()`, and tells whether there was one.
    #[inline]
    pub(super) fn follow_progress(&mut self) -> bool {
        let Some(time) = self.log.take_progress() else { return false };
        let breaker = self.engine.restart(self.options.config(), &mut self.log, time);
        self.log_breaker(breaker);
        true
    }

    /// When the call's own limits cut the attempt, counted from its start.
    #[inline(never)]
    pub(super) fn limit(&self) -> Nanos {
        self.log.limit(self.options.settings())
    }

    /// When `limit` or a `within` cuts what the call is running, if one does.
    #[inline]
    pub(super) fn cut_at(&self, limit: Nanos) -> Option<Instant> {
        let limit = if context::is_empty() { limit } else { limit.min(self.end_of_within()) };
        (limit != NEVER && self.cuts()).then(|| self.engine.started() + Duration::from_nanos(limit))
    }

    #[inline(never)]
    pub(super) fn end_of_within(&self) -> Nanos {
        within::end_after(self.engine.started(), self.clock).map_or(NEVER, nanos)
    }

    #[inline]
    fn cuts(&self) -> bool {
        self.can_interrupt && self.clock == Clock::Async
    }

    pub(super) fn elapsed(&self) -> Nanos {
        nanos(self.clock.now() - self.engine.started())
    }

    #[cold]
    pub(super) fn situation(&self) -> Situation {
        let (skips_waits, are_retries_off) =
            scope::read(|scope| (scope.skips_waits, scope.forbids_retries));
        Situation {
            now: self.clock.now(),
            clock: self.clock.id(),
            bound: context::bound(),
            within: within::bound().map(|bound| bound.left),
            is_disabled: !within::are_retries_enabled(),
            is_stopped: self.is_stopped,
            are_retries_off,
            skips_waits,
        }
    }

    #[inline]
    fn entrance(&self, can_stop: bool) -> Entrance {
        let is_in_probe = self.options.config().breaker.is_some_and(|breaker| {
            !breaker.is_closed() && context::any(|frame| frame.log.is_probe_of(breaker))
        });
        Entrance { can_stop, is_in_probe, ..Entrance::default() }
    }
}

impl Drop for Call<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.phase != Phase::Over {
            self.abandon();
        }
    }
}
