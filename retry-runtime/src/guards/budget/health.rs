//! What a gate knows of its server: whether it is down, and how long things take.
//!
//! A server is down after a streak of failed retries with no sign of life. A sign of life is an
//! answer, or a retry that has run for much longer than failures take: answers can take so long
//! that a line must not wait for one.

use super::window::Sample;
use crate::values::failure::Origin;
use std::time::{Duration, Instant};

/// The streak after which a server is down, and what each kind of failure counts for in it.
const DOWN_STREAK: u32 = 8 * FAILURE;
const FAILURE: u32 = 4;
const GRAVE_FAILURE: u32 = 2 * FAILURE;
const DOUBTFUL_FAILURE: u32 = 1;
/// Conflicts fail in streaks too, but never for this long without a winner.
const SHORTEST_OUTAGE: Duration = Duration::from_millis(10);
/// A retry that has run this many times as long as failures take has been accepted.
const ACCEPTED_AFTER: u32 = 2;
/// The time of a slow answer or failure fades by this factor with each later answer.
const FADING: f64 = 0.95;
/// The usual gap between first attempts is about the mean of this many.
const GAPS: u32 = 10;
/// They have stopped once this many usual gaps have passed.
const LULL: u32 = 5;

/// Which gate a failure belongs to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Lane {
    pub clock: u64,
    pub origin: Option<Origin>,
    pub is_throttled: bool,
}

/// A transient failure, as the budget hears of it.
pub(crate) struct Setback {
    pub lane: Lane,
    pub sample: Sample,
    pub is_timeout: bool,
    /// Whether an inner call's budget found the server down.
    pub was_withheld: bool,
    /// The wait that the server asked for, and the policy's `cap`.
    pub asked: Option<Duration>,
    pub cap: Duration,
    /// Whether only its error named the server, so that an answer would have named none.
    pub is_unobserved: bool,
}

pub(super) struct Health {
    streak: u32,
    /// Whether calls were answered since the last retry failed, by a server that may be this one.
    pub is_in_doubt: bool,
    /// When the latest request was sent that showed life, and when it showed it.
    pub alive_sent: Option<Instant>,
    pub alive_seen: Instant,
    pub last_answer: Option<Instant>,
    pub has_failed_since_answer: bool,
    /// When the latest request was sent that failed.
    pub last_failed: Instant,
    /// When any request last ended.
    pub last_news: Instant,
    /// The usual time between the ends of first attempts, and the last of them.
    pub usual_gap: Duration,
    pub last_first_attempt: Instant,
    first_attempts: u32,
    pub slow_failure: Duration,
    pub slow_answer: Duration,
}

impl Health {
    pub fn new(first: Sample) -> Self {
        let now = first.ended;
        Self {
            streak: 0,
            is_in_doubt: false,
            alive_sent: None,
            alive_seen: now,
            last_answer: None,
            has_failed_since_answer: false,
            last_failed: first.sent,
            last_news: now,
            usual_gap: Duration::ZERO,
            last_first_attempt: now,
            first_attempts: 0,
            slow_failure: Duration::ZERO,
            slow_answer: Duration::ZERO,
        }
    }

    pub fn is_down(&self) -> bool {
        self.streak >= DOWN_STREAK
            && self.last_answer.is_none_or(|answer| self.last_news - answer >= SHORTEST_OUTAGE)
    }

    pub fn lull(&self) -> Duration {
        LULL * self.usual_gap
    }

    pub fn accepted_after(&self) -> Duration {
        ACCEPTED_AFTER * self.slow_failure
    }

    pub fn forgive(&mut self) {
        self.streak = 0;
    }

    pub fn show_life(&mut self, sent: Instant, now: Instant) {
        (self.streak, self.alive_sent, self.alive_seen) = (0, self.alive_sent.max(Some(sent)), now);
    }

    pub fn answered(&mut self, sample: Sample) {
        self.slow_answer = self.slow_answer.mul_f64(FADING).max(sample.took());
        self.slow_failure = self.slow_failure.mul_f64(FADING);
        (self.last_answer, self.has_failed_since_answer) = (Some(sample.ended), false);
        self.hear(sample);
    }

    pub fn failed(&mut self, sample: Sample, is_grave: bool) {
        // Refusals come before the answers that were sent with them, so first attempts' prove little.
        let weight = match (sample.is_retry, self.is_in_doubt) {
            (true, true) => DOUBTFUL_FAILURE,
            _ if is_grave => GRAVE_FAILURE,
            (true, false) => FAILURE,
            (false, _) => 0,
        };
        self.is_in_doubt &= !sample.is_retry;
        if Some(sample.sent) >= self.alive_sent {
            self.streak = self.streak.saturating_add(weight);
        }
        self.slow_failure = self.slow_failure.max(sample.took());
        (self.last_failed, self.has_failed_since_answer) =
            (self.last_failed.max(sample.sent), true);
        self.hear(sample);
    }

    fn hear(&mut self, sample: Sample) {
        self.last_news = sample.ended;
        if !sample.is_retry {
            let gap = sample.ended - std::mem::replace(&mut self.last_first_attempt, sample.ended);
            let count = GAPS.min(self.first_attempts + 1);
            (self.usual_gap, self.first_attempts) =
                ((self.usual_gap * (count - 1) + gap) / count, count);
        }
    }
}
