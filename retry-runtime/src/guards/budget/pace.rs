//! The pace: how many throttled retries may go in each second.
//!
//! It rises quickly until half of the retries are refused, since some servers throttle by chance and a few
//! refusals prove no limit. From then on each refusal lowers it, and time without one raises it.

use crate::values::time::Instant;
use std::time::Duration;

/// Retries in each second, at first and at least.
const INITIAL: f64 = 4.0;
const SLOWEST: f64 = 0.8;
/// Until a limit shows, each retry raises the pace by this share, but by `INITIAL` at most.
const SEARCH_GROWTH: f64 = 0.1;
/// A limit shows when this share of about so many latest retries was refused.
const MOSTLY_REFUSED: f64 = 0.5;
const MEMORY: f64 = 32.0;
/// What a refusal leaves of the pace. It then grows by this share in a second, and twice as fast in
/// each further second.
const CUT: f64 = 0.85;
const GROWTH: f64 = 0.02;
/// If this share is still refused after so long, a slower pace is no cure.
const STILL_REFUSED: f64 = 0.4;
const TRIAL: Duration = Duration::from_secs(4);
/// Timers are late, so turns that fell due within this time go together.
const BURST: Duration = Duration::from_millis(10);

pub(super) struct Pace {
    rate: f64,
    next_turn: Instant,
    refused_share: f64,
    limit: Option<Limit>,
}

struct Limit {
    found_at: Instant,
    found_rate: f64,
    last_refusal: Instant,
    sent_since_refusal: f64,
}

impl Pace {
    pub fn new(now: Instant) -> Self {
        Self { rate: INITIAL, next_turn: now, refused_share: 0.0, limit: None }
    }

    pub fn has_limit(&self) -> bool {
        self.limit.is_some()
    }

    pub fn opens_at(&self) -> Instant {
        self.next_turn
    }

    pub fn sent(&mut self, has_waited: bool, now: Instant) {
        self.refused_share -= self.refused_share / MEMORY;
        let step = match &mut self.limit {
            Some(limit) => limit.step(now) * self.rate.min(1.0),
            None => (SEARCH_GROWTH * self.rate).min(INITIAL),
        };
        let mut turn = now;
        // A pace that nobody waits for has not been tried.
        if has_waited {
            self.rate += step;
            turn = self.next_turn.clamp(now.checked_sub(BURST).unwrap_or(now), now);
        }
        self.next_turn = turn + Duration::from_secs_f64(self.rate.recip());
    }

    pub fn search_again(&mut self) {
        if let Some(limit) = self.limit.take() {
            self.rate = limit.found_rate;
        }
        self.refused_share = 0.0;
    }

    pub fn refused(&mut self, now: Instant) {
        self.refused_share += 1.0 / MEMORY;
        let is_no_cure = self.refused_share > STILL_REFUSED || self.rate < SLOWEST;
        match &mut self.limit {
            None if self.refused_share > MOSTLY_REFUSED => {
                self.limit = Some(Limit::new(self.rate, now));
                // With half refused, the pace had reached two to three times the limit.
                self.rate = (self.rate / 3.0).max(SLOWEST);
                self.refused_share = 0.0;
            }
            None => {}
            Some(limit) if is_no_cure && now - limit.found_at > TRIAL => self.search_again(),
            Some(limit) => {
                limit.last_refusal = now;
                limit.sent_since_refusal = 0.0;
                self.rate = CUT * self.rate.max(SLOWEST);
            }
        }
    }
}

impl Limit {
    fn new(found_rate: f64, now: Instant) -> Self {
        Self { found_at: now, found_rate, last_refusal: now, sent_since_refusal: 0.0 }
    }

    /// Notes a retry, and gives what it adds to the pace.
    fn step(&mut self, now: Instant) -> f64 {
        self.sent_since_refusal += 1.0;
        // A second in which nothing was sent proves nothing.
        let seconds = (now - self.last_refusal).as_secs_f64().min(self.sent_since_refusal);
        (GROWTH * seconds.exp2()).min(INITIAL)
    }
}
