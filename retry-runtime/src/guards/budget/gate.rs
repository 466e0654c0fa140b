//! One server's line of retries, and when the next may leave it.
//!
//! - While the server is down, the line sends probes, ever more rarely.
//! - Otherwise it leaves at the pace, or as the window has room. A line that has built up leaves
//!   over a share of its age at the soonest, since other processes have their lines too.
//! - Where answers take longer than that, the window would learn too late. The line then leaves
//!   without it, until a queue shows.

use super::health::{Health, Setback};
use super::pace::Pace;
use super::patience::{Outlook, Patience, Turn};
use super::window::{Sample, Window, count};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::task::Waker;
use std::time::{Duration, Instant};

/// So few retrying calls can't overload a server, and are never held.
const FEW: usize = 4;
/// The same once the server has timed out, or if the calls may be spread over several gates.
const FEWER: usize = 2;
/// The longest silence before a probe, as a share of the outage.
const PROBE_SHARE: f64 = 0.25;
/// First attempts are probes too. While they keep coming, one retry is added to this many.
const FIRST_ATTEMPTS_PER_PROBE: u32 = 50;
const FIRST_ATTEMPTS_PER_PROBE_IN_DOUBT: u32 = 4;
/// The time over which a line leaves, as a share of its age.
const LEAVING_SHARE: f64 = 0.2;
/// Answers are slow if fewer round trips than this fit that time.
const ROUND_TRIPS: u32 = 2;
/// The share of the time for which even a shut window is open.
const NARROWEST_WINDOW: f64 = 0.02;
/// Timers are this coarse, and may be so late that retries which fell due go together.
const TICK: Duration = Duration::from_millis(1);
const BURST: Duration = Duration::from_millis(5);

/// A place in line, which also names the retry once it has left.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    rank: u32,
    arrival: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Standing {
    Resting,
    /// In line, or let out of it and not yet polled.
    Waiting(Place),
    InFlight(Instant, u64),
}

/// The line since it was last empty.
struct Backlog {
    began: Instant,
    has_met_queue: bool,
}

pub(super) struct Gate {
    pub members: usize,
    /// Whether it is the only gate of its budget.
    pub is_alone: bool,
    /// If its answers name no server, how many such answers the budget had when it last looked.
    pub unnamed_answers: Option<u32>,
    line: BTreeMap<Place, Waker>,
    backlog: Backlog,
    arrivals: u64,
    /// Waiters that have been let out, and have not yet been polled.
    called: usize,
    in_flight: BTreeSet<(Instant, u64)>,
    last_sent: Instant,
    /// When the pace, or the leaving of the line, allows the next retry.
    next_turn: Instant,
    /// Until when the line of an outage leaves, and with what gaps.
    leaving: (Instant, Duration),
    wakers: Vec<Waker>,
    health: Health,
    window: Window,
    /// Only a gate for throttled calls has one, in place of the window.
    pace: Option<Pace>,
    /// The policy's `cap`, which bounds the gaps here as it does the waits.
    longest_gap: Duration,
}

impl Gate {
    pub fn new(first: &Setback) -> Self {
        let (now, is_throttled) = (first.sample.ended, first.lane.is_throttled);
        Self {
            members: 0,
            is_alone: true,
            unnamed_answers: None,
            line: BTreeMap::new(),
            backlog: Backlog { began: now, has_met_queue: false },
            arrivals: 0,
            called: 0,
            in_flight: BTreeSet::new(),
            last_sent: now,
            next_turn: now,
            leaving: (now, Duration::ZERO),
            wakers: Vec::new(),
            health: Health::new(first.sample),
            window: Window::NEW,
            pace: is_throttled.then(|| Pace::new(now)),
            longest_gap: first.cap.max(TICK),
        }
    }

    /// Whether another call's answer would tell it anything.
    pub fn is_listening(&self) -> bool {
        self.health.has_failed_since_answer || !self.line.is_empty()
    }

    /// Hears of the answers that named no server, which may be this one's.
    pub fn hear_unnamed(&mut self, total: u32) {
        let Some(seen) = &mut self.unnamed_answers else { return };
        let answers = total.wrapping_sub(std::mem::replace(seen, total));
        self.health.is_in_doubt |= answers > 0;
        if let Some(pace) = self.pace.as_mut().filter(|_| answers > 0) {
            // A limit may be one tenant's, and to send the others' retries costs the server little.
            self.health.forgive();
            pace.first_attempts += f64::from(answers);
        }
    }

    pub fn take_wakers(&mut self) -> Vec<Waker> {
        std::mem::take(&mut self.wakers)
    }

    pub fn ask(
        &mut self,
        standing: &mut Standing,
        now: Instant,
        failures: u32,
        waker: &Waker,
        patience: impl Fn() -> Patience,
    ) -> Turn {
        self.advance(now);
        let place = match *standing {
            Standing::Waiting(place) => place,
            _ => self.arrive(now, failures, waker),
        };
        *standing = Standing::Waiting(place);
        let turn = match self.line.get_mut(&place) {
            None if self.health.is_down() && patience().is_spent(&self.health) => Turn::GiveUp,
            None => Turn::Go,
            Some(known) => {
                known.clone_from(waker);
                patience().turn(now, &self.outlook(now))
            }
        };
        match turn {
            Turn::Go => {
                self.withdraw(standing);
                self.in_flight.insert((now, place.arrival));
                (*standing, self.last_sent) = (Standing::InFlight(now, place.arrival), now);
                self.wake_front();
                turn
            }
            Turn::AskAt(time) if self.front() == Some(place) => {
                let changes = [self.opens_at(now), self.next_acceptance()].into_iter().flatten();
                Turn::AskAt(changes.fold(time, Instant::min).max(now + TICK))
            }
            Turn::AskAt(_) | Turn::GiveUp => turn,
        }
    }

    fn arrive(&mut self, now: Instant, failures: u32, waker: &Waker) -> Place {
        self.arrivals += 1;
        let rank = match &self.pace {
            // A call that has had its turn keeps its place, unless a turn is now likely wasted.
            Some(pace) => u32::from(failures == 1 || pace.is_contended()),
            // Those that have failed least are likeliest to succeed.
            None => failures,
        };
        let place = Place { rank, arrival: self.arrivals };
        if self.line.is_empty() {
            self.backlog = Backlog { began: now, has_met_queue: false };
        }
        if self.line.is_empty() && self.opens_at(now).is_some_and(|opens| opens <= now) {
            self.let_out(now, false);
        } else {
            self.line.insert(place, waker.clone());
        }
        place
    }

    pub fn answered(&mut self, standing: &mut Standing, sample: Sample) {
        let sample = Sample { is_retry: matches!(standing, Standing::InFlight(..)), ..sample };
        self.window.answered(sample, self.in_flight.len() + self.called, self.health.is_down());
        self.backlog.has_met_queue |= self.window.is_congested();
        self.show_life(sample.sent, sample.ended);
        self.health.answered(sample);
        if let Some(pace) = &mut self.pace {
            pace.accepted(sample);
        }
        self.settle(standing, sample.ended);
    }

    pub fn failed(&mut self, standing: &mut Standing, setback: &Setback) {
        let &Setback { sample, is_timeout, asked, .. } = setback;
        let sample = Sample { is_retry: matches!(standing, Standing::InFlight(..)), ..sample };
        self.health.failed(sample, is_timeout || setback.was_withheld);
        // A timeout from before the server came back says nothing of its queue.
        self.window.failed(sample, is_timeout && Some(sample.sent) >= self.health.alive_sent);
        if let Some(pause) = self.pace.as_mut().and_then(|pace| pace.refused(sample, asked)) {
            self.next_turn = self.next_turn.max(sample.ended + pause);
        }
        self.settle(standing, sample.ended);
    }

    fn settle(&mut self, standing: &mut Standing, now: Instant) {
        self.withdraw(standing);
        self.advance(now);
        self.wake_front();
    }

    /// It is not told the time, since a call can be dropped under another clock.
    pub fn leave(&mut self, standing: &mut Standing) {
        self.withdraw(standing);
        self.members -= 1;
        self.wake_front();
    }

    fn withdraw(&mut self, standing: &mut Standing) {
        match std::mem::replace(standing, Standing::Resting) {
            Standing::Resting => {}
            Standing::InFlight(sent, arrival) => drop(self.in_flight.remove(&(sent, arrival))),
            Standing::Waiting(place) => {
                self.called -= usize::from(self.line.remove(&place).is_none());
            }
        }
    }

    /// Brings the gate up to `now`, and lets out the waiters that it has room for.
    fn advance(&mut self, now: Instant) {
        if self.next_acceptance().is_some_and(|accepted| accepted <= now)
            && let Some(&(sent, _)) =
                self.in_flight.iter().rfind(|(sent, _)| *sent + self.accepted_after() <= now)
        {
            self.show_life(sent, now);
        }
        let waiting = self.line.len();
        while self.opens_at(now).is_some_and(|opens| opens <= now)
            && let Some((_, waker)) = self.line.pop_first()
        {
            self.let_out(now, true);
            self.wakers.push(waker);
        }
        if self.line.len() < waiting {
            self.wake_front();
        }
    }

    fn show_life(&mut self, sent: Instant, now: Instant) {
        if self.health.is_down() {
            let time = (now - self.health.alive_seen).min(self.longest_gap).mul_f64(LEAVING_SHARE);
            self.leaving = (now + time, time.div_f64(count(self.members)));
        }
        self.health.show_life(sent, now);
    }

    fn let_out(&mut self, now: Instant, has_waited: bool) {
        (self.called, self.last_sent) = (self.called + 1, now);
        if self.has_few() {
            return;
        }
        let gap = match &mut self.pace {
            Some(pace) => pace.gap_after_retry(now, has_waited),
            None if now < self.leaving.0 => self.leaving.1,
            None => Duration::ZERO,
        };
        let earliest = now.checked_sub(BURST).filter(|_| has_waited).unwrap_or(now);
        self.next_turn = self.next_turn.max(earliest).min(now) + gap;
    }

    /// When the next retry may go, if nothing else happens.
    fn opens_at(&self, now: Instant) -> Option<Instant> {
        let (health, under_way) = (&self.health, self.in_flight.len() + self.called);
        let lull = health.lull().min(self.longest_gap);
        let sparse = (FIRST_ATTEMPTS_PER_PROBE * health.usual_gap).min(self.longest_gap);
        if self.has_few() {
            return Some(now);
        }
        if health.is_down() {
            let gap = |from: Instant, share| {
                (from - health.alive_seen).mul_f64(share).clamp(TICK, self.longest_gap)
            };
            // When even the failures stop coming, the server may be back. A long line looks sooner.
            let (quiet_since, share) =
                (health.last_news.max(self.last_sent), count(self.members).sqrt().recip());
            let when_quiet = quiet_since + gap(quiet_since, share.min(PROBE_SHARE)).max(lull);
            if health.is_in_doubt {
                return Some(when_quiet.min(
                    self.last_sent + TICK.max(FIRST_ATTEMPTS_PER_PROBE_IN_DOUBT * health.usual_gap),
                ));
            }
            return Some(when_quiet.min(self.last_sent + gap(self.last_sent, 1.0).max(sparse)));
        }
        let outruns_window = health.alive_sent.is_some()
            && self.has_slow_answers(now)
            && (self.window.is_clear()
                || !(self.backlog.has_met_queue || self.window.is_congested()));
        if self.pace.is_some() || outruns_window || self.window.has_room(under_way) {
            return Some(self.next_turn);
        }
        let round_trip = health.slow_answer.max(health.slow_failure);
        // A window below one retry is one that is open for a part of the time.
        let gap = round_trip.div_f64(self.window.size.max(NARROWEST_WINDOW));
        let probe = (self.last_sent + gap).min(health.last_news + round_trip.max(lull));
        (under_way == 0).then_some(probe)
    }

    /// When a retry in flight becomes a sign of life, unless it has failed by then.
    fn next_acceptance(&self) -> Option<Instant> {
        let since = self.health.alive_sent.map_or(Unbounded, |sent| Excluded((sent, u64::MAX)));
        let &(sent, _) = self.in_flight.range((since, Unbounded)).next()?;
        let accepted = sent + self.accepted_after();
        self.has_slow_answers(accepted).then_some(accepted)
    }

    fn accepted_after(&self) -> Duration {
        self.health.accepted_after().max(TICK)
    }

    fn has_slow_answers(&self, now: Instant) -> bool {
        let leaving_time = (now - self.backlog.began).min(self.longest_gap).mul_f64(LEAVING_SHARE);
        self.window.answer_time().saturating_mul(ROUND_TRIPS) > leaving_time
    }

    fn outlook(&self, now: Instant) -> Outlook<'_> {
        let is_congested = self.pace.is_none() && self.window.is_congested();
        let served = match &self.pace {
            Some(pace) => (!pace.is_futile()).then_some(now),
            None if is_congested => Some(now),
            None => self.health.alive_sent.map(|_| self.health.alive_seen),
        };
        let is_full = is_congested || (self.pace.is_none() && self.backlog.has_met_queue);
        Outlook { health: &self.health, is_full, served, last_sent: self.last_sent }
    }

    fn has_few(&self) -> bool {
        self.members <= if self.is_alone && !self.window.has_timed_out() { FEW } else { FEWER }
    }

    fn front(&self) -> Option<Place> {
        self.line.first_key_value().map(|(&place, _)| place)
    }

    /// The front keeps the line's timer.
    fn wake_front(&mut self) {
        self.wakers.extend(self.line.first_key_value().map(|(_, waker)| waker.clone()));
    }
}
