//! The budget's rules, as a plain state machine that is given the time.
//!
//! A retry that finds a token goes at once. Any other waits in a line, which moves only as fast as
//! the server shows that it has room. `docs/load.md` gives the reason for each rule.

use std::collections::BTreeMap;
use std::task::Waker;
use std::time::Duration;
use tokio::time::Instant;

/// The tokens that a spell of failures starts with.
const BUCKET: f64 = 10.0;
/// Tokens that an answer earns.
const TOKENS_PER_ANSWER: f64 = 0.5;
/// So few retrying calls can't overload a server, and need no tokens.
const FEW: usize = 4;
/// Waiters that an answered first attempt lets out of the line.
const PASSES_PER_ANSWER: f64 = 0.05;
/// Waiters that leave the line each second once new calls have stopped.
const PASSES_PER_SECOND: f64 = 1.0;
/// New calls have stopped if none came for this many of their usual gaps, and for `SHORTEST_LULL`.
const LULL_IN_GAPS: f64 = 20.0;
const SHORTEST_LULL: f64 = 1.0;
/// More retrying calls than arrive in this many seconds are a batch, not a backlog of steady traffic.
const LONGEST_BACKLOG: f64 = 120.0;
/// How long a waiter holds on while new calls keep coming and nothing is answered.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);

/// A place in line. Calls that have failed least go first, since they are likeliest to succeed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    failures: u8,
    arrival: [u8; 6],
}

/// What let a retry through.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Admission {
    AtOnce,
    Line,
}

/// First attempts that have begun, and their answers weighted by headroom.
#[derive(Clone, Copy)]
pub(super) struct FirstAttempts {
    pub begun: u32,
    pub answers: f64,
}

pub(super) struct Ledger {
    pub retrying: usize,
    tokens: f64,
    passes: f64,
    line: BTreeMap<Place, Waker>,
    arrivals: u64,
    /// Retries from the line that are under way.
    released: usize,
    /// Calls that were retrying when new calls stopped, or beside which new calls hardly count.
    stranded: usize,
    updated: Instant,
    last_call: Instant,
    last_answer: Instant,
    /// The moving average of the seconds between new calls.
    usual_gap: f64,
}

impl Ledger {
    pub fn new(now: Instant) -> Self {
        Self {
            retrying: 0,
            tokens: BUCKET,
            passes: 0.0,
            line: BTreeMap::new(),
            arrivals: 0,
            released: 0,
            stranded: 0,
            updated: now,
            last_call: now,
            last_answer: now,
            usual_gap: SHORTEST_LULL / LULL_IN_GAPS,
        }
    }

    /// Whether answers would change anything.
    pub fn is_short(&self) -> bool {
        self.tokens < BUCKET || !self.line.is_empty()
    }

    /// Accounts for the time and the first attempts since the last update.
    pub fn update(&mut self, now: Instant, first: FirstAttempts) {
        // Without new calls, only waiters can find out that the server is back.
        if self.stranded > 0 {
            self.passes += PASSES_PER_SECOND * (now - self.updated).as_secs_f64();
        }
        self.updated = self.updated.max(now);
        let lull = (now - self.last_call).as_secs_f64();
        if first.begun > 0 {
            let weight = 1.0 - 0.9_f64.powf(first.begun.into());
            self.usual_gap += weight * (lull / f64::from(first.begun) - self.usual_gap);
        }
        // First attempts report only while it is short, so at other times silence means nothing.
        if first.begun > 0 || !self.is_short() {
            self.last_call = now;
        } else if lull > SHORTEST_LULL.max(LULL_IN_GAPS * self.usual_gap) {
            self.stranded = self.retrying;
        }
        if self.retrying_calls() * self.usual_gap > LONGEST_BACKLOG {
            self.stranded = self.retrying;
        }
        if first.answers > 0.0 {
            self.last_answer = now;
            self.earn(TOKENS_PER_ANSWER * first.answers);
            self.passes += PASSES_PER_ANSWER * first.answers;
        }
    }

    pub fn join(&mut self) {
        self.retrying += 1;
        self.stranded = self.stranded.saturating_sub(1);
    }

    pub fn leave(&mut self) {
        self.retrying -= 1;
        self.stranded = self.stranded.min(self.retrying);
    }

    /// Lets a retry through, or gives it a place in line.
    pub fn ask(&mut self, failures: u32, waker: &Waker) -> Result<Admission, Place> {
        if self.tokens >= 1.0 || self.retrying <= FEW {
            self.tokens = (self.tokens - 1.0).max(0.0);
            return Ok(Admission::AtOnce);
        }
        self.arrivals += 1;
        let [_, _, arrival @ ..] = self.arrivals.to_be_bytes();
        let place = Place { failures: failures.try_into().unwrap_or(u8::MAX), arrival };
        self.line.insert(place, waker.clone());
        Err(place)
    }

    /// Whether `place` is at the front, or `None` if it has been let out.
    pub fn check(&mut self, place: Place, waker: &Waker) -> Option<bool> {
        self.line.get_mut(&place)?.clone_from(waker);
        Some(self.front() == Some(place))
    }

    /// Whether a call that has waited this long should give up, so that callers don't pile up.
    pub fn is_hopeless(&self, waited: Duration) -> bool {
        self.stranded == 0 && waited.min(self.updated - self.last_answer) > PATIENCE
    }

    /// Gives up a place, or the admission that it has already turned into.
    pub fn withdraw(&mut self, place: Place) {
        if self.line.remove(&place).is_none() {
            self.released -= 1;
        }
    }

    /// Accounts for a retry that has ended, with the headroom of its answer if it got one.
    pub fn settle(&mut self, admission: Admission, headroom: Option<f64>) {
        self.released -= usize::from(admission == Admission::Line);
        let Some(headroom) = headroom else { return };
        self.last_answer = self.updated;
        self.earn((1.0 + TOKENS_PER_ANSWER) * headroom);
        if self.stranded > 0 {
            self.passes += (3.0 * headroom).max(1.0);
        } else if self.released == 0 && headroom >= 1.0 {
            self.passes = self.passes.max(1.0);
        }
    }

    /// Lets waiters out, and gives the wakers of those and of a new one at the front.
    pub fn release(&mut self, old_front: Option<Place>) -> Vec<Waker> {
        let mut wakers = Vec::new();
        while (self.passes >= 1.0 || self.retrying <= FEW)
            && let Some((_, waker)) = self.line.pop_first()
        {
            self.passes = (self.passes - 1.0).max(0.0);
            self.released += 1;
            wakers.push(waker);
        }
        match self.line.first_key_value() {
            Some((&front, waker)) if Some(front) != old_front => wakers.push(waker.clone()),
            Some(_) => {}
            // Passes that nobody waits for would let a later line out in one burst.
            None if self.stranded == 0 => self.passes = self.passes.min(1.0),
            None => self.passes = self.passes.min(BUCKET),
        }
        wakers
    }

    pub fn front(&self) -> Option<Place> {
        self.line.first_key_value().map(|(&place, _)| place)
    }

    /// The bucket grows with the calls that are retrying, since their retries come in bursts.
    fn earn(&mut self, tokens: f64) {
        self.tokens = BUCKET.max(self.retrying_calls() / 2.0).min(self.tokens + tokens);
    }

    fn retrying_calls(&self) -> f64 {
        u32::try_from(self.retrying).unwrap_or(u32::MAX).into()
    }
}

/// How much an answer says for the server having room: 1 if it took up to a fifth of `limit`, falling
/// to 0 at the limit. A queue shows in slow answers before it shows in timeouts.
pub(super) fn headroom(took: Duration, limit: Duration) -> f64 {
    let unused = limit.saturating_sub(took).as_secs_f64() / limit.as_secs_f64().max(1e-9);
    (1.25 * unused).min(1.0)
}

#[cfg(test)]
#[path = "ledger_tests.rs"]
mod tests;
