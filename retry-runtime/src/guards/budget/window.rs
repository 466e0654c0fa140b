//! The congestion window: how many retries may be in flight.
//!
//! A queue shows in slow answers before it shows in timeouts. So an answer as quick as the fastest
//! one seen widens the window, and one that comes near its time limit narrows it.

use std::time::{Duration, Instant};

/// The window of a new gate.
const INITIAL: f64 = 4.0;
/// What the quickest answer adds, so that the window grows fourfold in each round trip.
const GROWTH: f64 = 3.0;
/// A server that is slow by nature still gets this.
const LEAST_GROWTH: f64 = 0.25;
/// At worst, answer times grow as the window does. They must stay within this share of their limit.
const SAFE_SHARE: f64 = 0.6;
/// What a first attempt's answer counts for beside a retry's. It can open a window, but not widen it.
const FIRST_ATTEMPT_WEIGHT: f64 = 0.1;
/// The window stops growing when answers lose this share of their spare time to a queue.
const TARGET_QUEUE: f64 = 0.3;
/// With less than this share there is no queue to speak of.
const CLEAR_QUEUE: f64 = 0.05;
/// After a timeout all answers seen may have queued, so an unqueued one is taken to need at most
/// this share of its limit.
const UNQUEUED_SHARE: f64 = 0.3;
/// The weight of the newest answer in a moving average.
const SMOOTHING: f64 = 0.5;

/// The timing of one attempt.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    pub sent: Instant,
    pub ended: Instant,
    /// How long it was allowed.
    pub limit: Duration,
    /// Whether it passed the gate that is told of it.
    pub is_retry: bool,
}

impl Sample {
    pub(super) fn took(self) -> Duration {
        self.ended - self.sent
    }
}

pub(super) struct Window {
    pub size: f64,
    /// How long an answer takes without a queue.
    fastest: Option<Duration>,
    /// How long the last attempt that failed was allowed.
    limit: Duration,
    /// How long the last timeout took, which also shows a limit that is set inside the body.
    timeout: Option<Duration>,
    /// The moving average of the share of their spare time that answers spend queued.
    queue: f64,
}

impl Window {
    pub const NEW: Self =
        Self { size: INITIAL, fastest: None, limit: Duration::ZERO, timeout: None, queue: 0.0 };

    pub fn has_room(&self, in_flight: usize) -> bool {
        count(in_flight) + 1.0 <= self.size
    }

    pub fn answer_time(&self) -> Duration {
        self.fastest.unwrap_or_else(|| self.limit.mul_f64(UNQUEUED_SHARE))
    }

    pub fn has_timed_out(&self) -> bool {
        self.timeout.is_some()
    }

    pub fn is_clear(&self) -> bool {
        self.queue < CLEAR_QUEUE
    }

    pub fn is_congested(&self) -> bool {
        self.queue > TARGET_QUEUE
    }

    pub fn answered(&mut self, sample: Sample, in_flight: usize, was_down: bool) {
        let took = sample.took();
        // An answer that took longer shows that the timeout was for something else.
        let limit = self
            .timeout
            .filter(|&timeout| took < timeout)
            .map_or(sample.limit, |timeout| timeout.min(sample.limit));
        let unqueued = if self.timeout.is_some() { limit.mul_f64(UNQUEUED_SHARE) } else { took };
        let fastest = self.fastest.unwrap_or(took).min(took).min(unqueued);
        let spare = limit.saturating_sub(fastest).max(Duration::from_nanos(1));
        let queue = took.saturating_sub(fastest).div_duration_f64(spare).min(1.0);
        // Answers differ by nature, but a queue delays them all. So one quick answer disproves it.
        let is_first = self.fastest.replace(fastest).is_none() || was_down;
        self.queue =
            if is_first { queue } else { queue.min(self.queue + SMOOTHING * (queue - self.queue)) };
        let usual = (fastest + spare.mul_f64(self.queue)).max(Duration::from_nanos(1));
        let safe = SAFE_SHARE * limit.div_duration_f64(usual) - 1.0;
        let change =
            (GROWTH * (1.0 - self.queue / TARGET_QUEUE)).min(safe.max(LEAST_GROWTH)).max(-1.0);
        let (change, most) = if sample.is_retry {
            // Room that is not used has not been tried.
            (
                change * self.size.clamp(FIRST_ATTEMPT_WEIGHT, 1.0),
                (1.0 + change.max(0.0)) * count(in_flight + 1),
            )
        } else {
            (FIRST_ATTEMPT_WEIGHT * change, self.size.max(1.0))
        };
        let least = if sample.is_retry && self.is_clear() { 1.0 } else { 0.0 };
        self.size = (self.size + change).clamp(least, most);
    }

    pub fn failed(&mut self, sample: Sample, is_timeout: bool) {
        self.limit = sample.limit;
        if !is_timeout {
            return;
        }
        self.timeout = Some(sample.took());
        self.size = (self.size - 1.0).max(0.0);
        self.queue = 1.0;
    }
}

pub(super) fn count(calls: usize) -> f64 {
    u32::try_from(calls).unwrap_or(u32::MAX).into()
}
