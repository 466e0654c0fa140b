//! The congestion window: how many retries may be in flight.
//!
//! A queue shows in slow answers before it shows in timeouts. So an answer as quick as the fastest
//! widens the window, and one that has lost much of its time narrows it.

use super::Sample;
use crate::values::time::Instant;
use std::time::Duration;

const INITIAL: f64 = 8.0;
/// What one quick answer adds, at least and at most.
const LEAST_GROWTH: f64 = 0.25;
const MOST_GROWTH: f64 = 2.0;
/// A line can't wait for answers that are slow by nature. So without a sign of a queue, a window that
/// stays full for this long doubles.
const DOUBLING: Duration = Duration::from_millis(250);
/// An answer is slow if it takes longer than the fastest by this share of its time limit.
const SLOW: f64 = 0.2;
/// Answers differ by nature, but a queue delays them all. So it takes this many slow ones in a row to
/// narrow the window, and this many to show that the server is full.
const NARROWING: u32 = 3;
const FULL: u32 = 12;
/// While a queue drains, the fastest answer has queued too. It counts for this share of the limit.
const UNQUEUED: f64 = 0.3;
/// Answers that stay as slow for this long, with the window shut, are slow by nature.
const STEADY: Duration = Duration::from_secs(20);

pub(super) struct Window {
    size: f64,
    last_sent: Instant,
    fastest: Duration,
    /// The limit of the last attempt that timed out, which also shows one that is set in the body.
    timeout: Option<Duration>,
    queue: Queue,
    /// How many answers in a row were slow, the first of them, and when they last showed the server full.
    slow_answers: u32,
    slow_since: Option<(Instant, Duration)>,
    last_full: Option<Instant>,
}

/// What timeouts say of the server's queue.
#[derive(Clone, Copy, PartialEq)]
enum Queue {
    None,
    /// Nothing has been answered since.
    Unknown,
    /// The first answer after them only just came in time.
    Draining,
}

impl Window {
    pub fn new(now: Instant) -> Self {
        Self {
            size: INITIAL,
            last_sent: now,
            fastest: Duration::MAX,
            timeout: None,
            queue: Queue::None,
            slow_answers: 0,
            slow_since: None,
            last_full: None,
        }
    }

    pub fn last_full(&self) -> Option<Instant> {
        self.last_full
    }

    /// When one more retry may go, if no answer comes.
    pub fn opens_at(&self, in_flight: u32, now: Instant) -> Option<Instant> {
        if self.has_room(in_flight) {
            return Some(now);
        }
        self.may_double().then(|| self.last_sent + DOUBLING)
    }

    fn has_room(&self, in_flight: u32) -> bool {
        f64::from(in_flight) + 1.0 <= self.size
    }

    fn may_double(&self) -> bool {
        self.queue == Queue::None && self.slow_answers < NARROWING
    }

    pub fn sent(&mut self, in_flight: u32, now: Instant) {
        if !self.has_room(in_flight) && self.may_double() {
            self.size = 2.0 * f64::from(in_flight.max(1));
        }
        self.last_sent = now;
    }

    /// The server is down. When it is back, every other client has a line too.
    pub fn restart(&mut self, timeout: Option<Duration>) {
        self.size = self.size.min(1.0);
        if timeout.is_some() {
            self.timeout = timeout;
            self.queue = Queue::Unknown;
            self.slow_since = None;
        }
    }

    pub fn widen(&mut self, in_flight: u32, by: f64) {
        // Room that is not used has not been tried.
        if self.size < (1.0 + MOST_GROWTH) * f64::from(in_flight) {
            self.size += by;
        }
    }

    pub fn answered(&mut self, sample: Sample, is_retry: bool, in_flight: u32) {
        let (took, now) = (sample.took(), sample.ended);
        // A clearly slower answer shows that the timeout was not for this kind of request.
        self.timeout.take_if(|timeout| took > timeout.mul_f64(1.0 + SLOW));
        let limit = self.timeout.unwrap_or(sample.limit).max(Duration::from_nanos(1));
        let share = took.div_duration_f64(limit);
        if self.queue == Queue::Unknown && share > 1.0 - UNQUEUED {
            self.queue = Queue::Draining;
            self.slow_answers = FULL;
        } else if self.queue == Queue::Unknown || share < UNQUEUED / 2.0 {
            self.queue = Queue::None;
        }
        self.fastest = self.fastest.min(took);
        let mut unqueued = self.fastest.div_duration_f64(limit);
        if self.queue != Queue::None {
            unqueued = unqueued.min(UNQUEUED);
        }
        let slowness = (share - unqueued) / SLOW;
        if slowness >= 1.0 {
            return self.answered_slowly(took, in_flight, now);
        }
        self.slow_answers = 0;
        self.slow_since = None;
        self.size = self.size.max(1.0);
        if is_retry {
            // At worst answers slow down as the window grows, and they must stay in time.
            let safe = (UNQUEUED + SLOW) / share - 1.0;
            self.widen(in_flight, safe.clamp(LEAST_GROWTH, MOST_GROWTH) * (1.0 - slowness));
        }
    }

    fn answered_slowly(&mut self, took: Duration, in_flight: u32, now: Instant) {
        self.slow_answers = self.slow_answers.saturating_add(1);
        if self.slow_answers >= NARROWING {
            self.size = (self.size.min(in_flight.into()) - 1.0).max(0.0);
        }
        if self.slow_answers >= FULL {
            self.last_full = Some(now);
        }
        let (since, took_then) = *self.slow_since.get_or_insert((now, took));
        if now - since < STEADY {
            return;
        }
        self.slow_since = None;
        let is_draining = took < took_then.mul_f64(1.0 - SLOW);
        if !is_draining {
            self.fastest = took;
            self.queue = Queue::None;
        }
    }
}
