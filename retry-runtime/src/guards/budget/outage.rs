//! Whether a server is down, and whether that is evidence enough to drop a call's retries.

use super::{FailedAttempt, Sample, Schedule};
use crate::values::time::Instant;
use std::time::Duration;

/// A server is down once a retry of so many different calls has failed, with no sign of life. If one
/// retry in five succeeded, chance would do that less than twice in a hundred.
const FAILED_CALLS: u32 = 18;
/// Unless those timed out, its silence must also be this many times as long as is usual between its answers.
const UNUSUAL_SILENCE: u32 = 3;
/// So many timeouts hold the line too, since retries would only lengthen a queue.
const TIMEOUTS: u32 = 4;
/// What each answer leaves of the memory of earlier ones.
const FADING: f64 = 0.95;

pub(super) struct Outage {
    /// When the server last showed life, and when the latest request was sent that did.
    alive_at: Instant,
    alive_sent: Option<Instant>,
    /// The same for answers alone, since a retry that only seemed accepted may yet fail.
    answered_sent: Option<Instant>,
    usual_silence: Duration,
    /// Which of a call's attempts usually gets the answer. Earlier ones are expected to fail.
    answered_attempt: Option<f64>,
    slowest_answer: Duration,
    slowest_failure: Duration,
    last_failed_sent: Instant,
    streak: Streak,
}

/// What has failed since the last sign of life.
#[derive(Default)]
struct Streak {
    calls: u32,
    timeouts: u32,
    /// The most retries that one call has failed, and the greatest age at which one did.
    retries: u32,
    age: Duration,
}

impl Outage {
    pub fn new(first: Sample) -> Self {
        Self {
            alive_at: first.ended,
            alive_sent: None,
            answered_sent: None,
            usual_silence: Duration::ZERO,
            answered_attempt: None,
            slowest_answer: Duration::ZERO,
            slowest_failure: Duration::ZERO,
            last_failed_sent: first.sent,
            streak: Streak::default(),
        }
    }

    pub fn is_down(&self) -> bool {
        self.has_failed_widely() || self.streak.timeouts >= TIMEOUTS
    }

    fn has_failed_widely(&self) -> bool {
        let is_unusual =
            self.silence(self.last_failed_sent) >= UNUSUAL_SILENCE * self.usual_silence;
        self.streak.calls >= FAILED_CALLS && (is_unusual || self.streak.timeouts >= FAILED_CALLS)
    }

    pub fn has_timed_out(&self) -> bool {
        self.streak.timeouts > 0
    }

    pub fn silence(&self, now: Instant) -> Duration {
        now - self.alive_at
    }

    pub fn slowest_answer(&self) -> Duration {
        self.slowest_answer
    }

    /// A retry that runs for this long has been accepted, and its answer may be too slow to wait for.
    pub fn accepted_after(&self) -> Duration {
        2 * self.slowest_failure
    }

    /// Whether the retries of `schedule` would all be in vain. The server must have been down for the
    /// call's whole life, and until `late`.
    pub fn rules_out(&self, schedule: &Schedule, late: Instant) -> bool {
        self.has_failed_widely()
            && self.alive_sent <= Some(schedule.call_began)
            && self.streak.retries >= schedule.retries
            && self.streak.age >= late - schedule.call_began
            && self.last_failed_sent >= late
    }

    pub fn is_news(&self, answer: Sample) -> bool {
        answer.ended > self.alive_at
    }

    pub fn show_life(&mut self, sent: Instant, now: Instant) {
        self.alive_at = now;
        self.alive_sent = self.alive_sent.max(Some(sent));
        self.streak = Streak::default();
    }

    pub fn answered(&mut self, sample: Sample, attempt: u32) {
        self.usual_silence = self.usual_silence.mul_f64(FADING).max(self.silence(sample.ended));
        self.slowest_answer = self.slowest_answer.mul_f64(FADING).max(sample.took());
        self.slowest_failure = self.slowest_failure.mul_f64(FADING);
        let attempt = f64::from(attempt);
        let usual = self.answered_attempt.unwrap_or(attempt);
        self.answered_attempt = Some(attempt.min(FADING * usual + (1.0 - FADING) * attempt));
        self.answered_sent = self.answered_sent.max(Some(sample.sent));
        self.show_life(sample.sent, sample.ended);
    }

    pub fn is_expected(&self, attempt: u32) -> bool {
        self.answered_attempt.is_some_and(|usual| f64::from(attempt) < usual.round())
    }

    pub fn failed(&mut self, failed: &FailedAttempt, attempt: u32) {
        let sample = failed.sample;
        self.slowest_failure = self.slowest_failure.max(sample.took());
        self.last_failed_sent = self.last_failed_sent.max(sample.sent);
        // It was only slow to be refused, so it was no sign of life.
        if !failed.is_timeout && self.alive_sent == Some(sample.sent) {
            self.alive_sent = self.answered_sent;
        }
        // Such a failure says something of its call, but not of the server.
        let was_overtaken = Some(sample.sent) <= self.alive_sent;
        if was_overtaken || self.is_expected(attempt) {
            return;
        }
        // A call is counted once, at its first retry that could have succeeded.
        if attempt == 2 || (attempt > 2 && self.is_expected(attempt - 1)) {
            self.streak.calls = self.streak.calls.saturating_add(1);
        }
        if failed.is_timeout {
            self.streak.timeouts = self.streak.timeouts.saturating_add(1);
        }
        self.streak.retries = self.streak.retries.max(failed.retries);
        self.streak.age = self.streak.age.max(sample.sent - sample.call_began);
    }
}
