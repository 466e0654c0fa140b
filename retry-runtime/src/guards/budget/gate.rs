//! One server's line of retries, and when each may leave it.

use super::outage::Outage;
use super::pace::Pace;
use super::window::Window;
use super::{FailedAttempt, Sample, Schedule, Turn};
use crate::values::time::Instant;
use std::collections::{BTreeMap, BTreeSet};
use std::task::Waker;
use std::time::Duration;

const SCOUTS: u32 = 2;
/// After a scout has failed in full, the next waits this long. After timeouts it waits this many
/// times the last one's life, since even scouts keep a queue full if every client has some.
const SCOUT_PAUSE: Duration = Duration::from_secs(2);
const SCOUT_PAUSE_AFTER_TIMEOUTS: u32 = 4;
/// While a server refuses, the line sends a probe for so many new calls, which may differ from the rest.
const CALLS_PER_PROBE: u32 = 32;
/// A line that hears nothing for this share of the server's silence sends a probe too. A waiter looks
/// for evidence as often, by its own age.
const LOOK: f64 = 0.1;
/// A waiter outlives its schedule by this share, in which the scouts may yet find the server back.
const GRACE: f64 = 0.15;
/// Timers are this coarse.
const TICK: Duration = Duration::from_millis(1);

pub(super) struct Gate {
    /// Without a name, its calls may go to different servers.
    is_named: bool,
    /// Whether only errors name its server, so that an answer which names none may be its own.
    is_unobserved: bool,
    members: usize,
    next_id: u64,
    line: BTreeMap<u64, Waker>,
    wakers: Vec<Waker>,
    in_flight: u32,
    /// The retries in flight that may yet be refused, by when they were sent.
    unaccepted: BTreeSet<(Instant, u64)>,
    /// When a first attempt last ended, or a retry last left the line.
    last_news: Instant,
    calls_since_probe: u32,
    scouts: u32,
    next_scout: Instant,
    outage: Outage,
    limiter: Limiter,
}

enum Limiter {
    Window(Window),
    Pace(Pace),
}

pub(super) struct Member {
    /// Older calls have lower ones.
    id: u64,
    failures: u32,
    has_timed_out: bool,
    is_scout: bool,
    /// Whether the limiter let its last retry out, and so learns from it.
    was_limited: bool,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    BackingOff,
    /// Since then. It may have been let out, and not yet been polled.
    InLine(Instant),
    Sent(Instant),
}

impl Gate {
    pub fn new(first: &FailedAttempt) -> Self {
        let now = first.sample.ended;
        Self {
            is_named: first.key.server.is_some(),
            is_unobserved: false,
            members: 0,
            next_id: 0,
            line: BTreeMap::new(),
            wakers: Vec::new(),
            in_flight: 0,
            unaccepted: BTreeSet::new(),
            last_news: now,
            calls_since_probe: 0,
            scouts: 0,
            next_scout: now,
            outage: Outage::new(first.sample),
            limiter: if first.key.is_throttled {
                Limiter::Pace(Pace::new(now))
            } else {
                Limiter::Window(Window::new(now))
            },
        }
    }

    pub fn is_empty(&self) -> bool {
        self.members == 0
    }

    pub fn take_wakers(&mut self) -> Vec<Waker> {
        std::mem::take(&mut self.wakers)
    }

    pub fn join(&mut self) -> Member {
        self.members += 1;
        self.next_id += 1;
        Member {
            id: self.next_id,
            failures: 0,
            has_timed_out: false,
            is_scout: false,
            was_limited: false,
            state: State::BackingOff,
        }
    }

    /// It is not told the time, since a call can be dropped under another clock.
    pub fn leave(&mut self, member: &mut Member) {
        self.withdraw(member);
        self.set_scout(member, false);
        self.members -= 1;
        self.wake_front();
    }

    pub fn ask(
        &mut self,
        member: &mut Member,
        now: Instant,
        waker: &Waker,
        schedule: impl FnOnce() -> Schedule,
    ) -> Turn {
        self.advance(now);
        let since = if let State::InLine(since) = member.state { Some(since) } else { None };
        let may_go = match since {
            Some(_) => !self.line.contains_key(&member.id),
            None => self.may_skip_line(member, now),
        };
        if may_go {
            return self.send(member, !self.outage.is_down(), now);
        }
        let since = since.unwrap_or(now);
        member.state = State::InLine(since);
        self.line.insert(member.id, waker.clone());
        self.wait(member, since, now, &schedule())
    }

    fn may_skip_line(&mut self, member: &mut Member, now: Instant) -> bool {
        if self.outage.is_down() {
            let is_wanted = self.scouts < SCOUTS && now >= self.next_scout;
            self.set_scout(member, member.is_scout || is_wanted);
            return member.is_scout
                || (self.is_owed_a_retry(member) && !self.outage.has_timed_out());
        }
        self.set_scout(member, false);
        let is_open = self.line.is_empty() && self.opens_at(now) <= now;
        if is_open {
            self.let_out(false, now);
        }
        is_open
    }

    /// Where failures name no server, the others' may not be about this call's server at all. After
    /// a timeout that doubt is outweighed, since a retry from each would keep a queue full.
    fn is_owed_a_retry(&self, member: &Member) -> bool {
        !self.is_named && member.failures == 1 && !member.has_timed_out
    }

    /// What a call does that has been in line `since` then.
    fn wait(
        &mut self,
        member: &mut Member,
        since: Instant,
        now: Instant,
        schedule: &Schedule,
    ) -> Turn {
        let age = now - schedule.call_began;
        let last_call = schedule.deadline.checked_sub(self.outage.slowest_answer()).unwrap_or(now);
        // Under a rate limit a call is better off in line, for as long as its retries still fit.
        let has_limit = matches!(&self.limiter, Limiter::Pace(pace) if pace.has_limit());
        let overdue = last_call.min(if has_limit { schedule.latest } else { schedule.overdue });
        let patient =
            schedule.last_retry + (schedule.last_retry - schedule.call_began).mul_f64(GRACE);
        let mut late = schedule.last_retry;
        // A call whose time is up can't wait for a later failure, so one just before will do.
        if now >= overdue {
            late = late.checked_sub(age.mul_f64(LOOK)).unwrap_or(late);
        }
        let is_hopeless = self.outage.rules_out(schedule, late) && !self.is_owed_a_retry(member);
        if is_hopeless && now >= patient.min(overdue) {
            return Turn::GiveUp;
        }
        let is_full =
            matches!(&self.limiter, Limiter::Window(window) if window.last_full() >= Some(since));
        if is_full && now >= last_call {
            return Turn::GiveUp;
        }
        if !is_full && now >= overdue {
            return self.send(member, false, now);
        }

        let mut next = now + if now < patient { age } else { age.mul_f64(LOOK) };
        for time in [patient, overdue, last_call] {
            if time > now {
                next = next.min(time);
            }
        }
        // The front keeps the line's timer.
        if self.line.first_key_value().is_some_and(|(&front, _)| front == member.id) {
            next = next.min(self.opens_at(now)).min(self.next_acceptance().unwrap_or(next));
        }
        Turn::AskAt(next.max(now + TICK))
    }

    fn send(&mut self, member: &mut Member, is_limited: bool, now: Instant) -> Turn {
        self.withdraw(member);
        self.in_flight += 1;
        self.unaccepted.insert((now, member.id));
        member.state = State::Sent(now);
        member.was_limited = is_limited;
        self.wake_front();
        Turn::Go
    }

    /// `member` is `None` for an attempt that did not pass this gate.
    pub fn answered(&mut self, member: Option<&mut Member>, sample: Sample) {
        let attempt = member.as_ref().map_or(1, |member| member.failures.saturating_add(1));
        self.outage.answered(sample, attempt);
        if let Limiter::Window(window) = &mut self.limiter {
            window.answered(sample, attempt > 1, self.in_flight);
        }
        match member {
            Some(member) => self.withdraw(member),
            None => self.last_news = sample.ended,
        }
        self.advance(sample.ended);
        self.wake_front();
    }

    /// Hears of the budget's latest answer that named no server.
    pub fn hear_unnamed(&mut self, answer: Sample) {
        if self.is_unobserved && self.outage.is_news(answer) {
            self.answered(None, answer);
        }
    }

    pub fn failed(&mut self, member: &mut Member, failed: &FailedAttempt, goes_on: bool) {
        let (sample, now) = (failed.sample, failed.sample.ended);
        self.withdraw(member);
        member.failures = member.failures.saturating_add(1);
        member.has_timed_out = failed.is_timeout;
        if member.failures == 1 {
            self.last_news = now;
            self.calls_since_probe = self.calls_since_probe.saturating_add(1);
        }
        self.is_unobserved |= failed.is_unobserved;
        self.outage.failed(failed, member.failures);
        let is_expected = self.outage.is_expected(member.failures);
        match &mut self.limiter {
            Limiter::Window(window) if self.outage.is_down() => {
                window.restart(failed.is_timeout.then_some(sample.limit));
            }
            Limiter::Pace(pace) if self.outage.is_down() => pace.search_again(),
            Limiter::Window(window) if member.was_limited && is_expected => {
                window.widen(self.in_flight + 1, 1.0);
            }
            Limiter::Pace(pace) if member.was_limited && !is_expected => pace.refused(now),
            Limiter::Window(_) | Limiter::Pace(_) => {}
        }
        if member.is_scout && !goes_on {
            let long_pause = SCOUT_PAUSE_AFTER_TIMEOUTS * (now - sample.call_began);
            self.next_scout =
                now + if self.outage.has_timed_out() { long_pause } else { SCOUT_PAUSE };
        }
        self.advance(now);
        self.wake_front();
    }

    fn set_scout(&mut self, member: &mut Member, is_scout: bool) {
        self.scouts = self.scouts + u32::from(is_scout) - u32::from(member.is_scout);
        member.is_scout = is_scout;
    }

    fn withdraw(&mut self, member: &mut Member) {
        match std::mem::replace(&mut member.state, State::BackingOff) {
            State::BackingOff => {}
            State::InLine(_) => {
                let was_let_out = self.line.remove(&member.id).is_none();
                self.in_flight -= u32::from(was_let_out);
            }
            State::Sent(sent) => {
                self.in_flight -= 1;
                self.unaccepted.remove(&(sent, member.id));
            }
        }
    }

    /// Brings the gate up to `now`, and lets out the waiters that there is room for.
    fn advance(&mut self, now: Instant) {
        while self.next_acceptance().is_some_and(|accepted| accepted <= now) {
            let Some((sent, _)) = self.unaccepted.pop_first() else { break };
            self.outage.show_life(sent, now);
        }
        while self.opens_at(now) <= now {
            // The newest call is the likeliest to differ from those that have failed.
            let next = if self.owes_probe() { self.line.pop_last() } else { self.line.pop_first() };
            let Some((_, waker)) = next else { break };
            self.let_out(true, now);
            self.in_flight += 1;
            self.wakers.push(waker);
        }
    }

    fn let_out(&mut self, has_waited: bool, now: Instant) {
        self.last_news = now;
        self.calls_since_probe = 0;
        match &mut self.limiter {
            _ if self.outage.is_down() => {}
            Limiter::Window(window) => window.sent(self.in_flight, now),
            Limiter::Pace(pace) => pace.sent(has_waited, now),
        }
    }

    /// When the next retry may go, if nothing else happens.
    fn opens_at(&self, now: Instant) -> Instant {
        match &self.limiter {
            _ if self.outage.is_down() => self.next_probe(now),
            Limiter::Window(window) => {
                window.opens_at(self.in_flight, now).unwrap_or_else(|| self.next_probe(now))
            }
            Limiter::Pace(pace) => pace.opens_at(),
        }
    }

    fn owes_probe(&self) -> bool {
        let is_refusing = self.outage.is_down() && !self.outage.has_timed_out();
        is_refusing && self.calls_since_probe >= CALLS_PER_PROBE
    }

    fn next_probe(&self, now: Instant) -> Instant {
        if self.owes_probe() {
            return now;
        }
        let outage = &self.outage;
        let round_trips = outage.accepted_after().max(2 * outage.slowest_answer());
        self.last_news + outage.silence(self.last_news).mul_f64(LOOK).max(round_trips).max(TICK)
    }

    fn next_acceptance(&self) -> Option<Instant> {
        let &(sent, _) = self.unaccepted.first()?;
        Some(sent + self.outage.accepted_after().max(TICK))
    }

    fn wake_front(&mut self) {
        self.wakers.extend(self.line.first_key_value().map(|(_, waker)| waker.clone()));
    }
}
