//! How long a call waits in line, by what plain backoff would have done with it.
//!
//! - While the server is down, a waiter lets others' requests stand for its retries. It gives up
//!   once one has failed that was sent after its own last retry would have been.
//! - While the line is being served, it waits for as long as its attempt could still finish.
//! - At any other time it is held for a part of its schedule at most.

use super::health::Health;
use std::time::{Duration, Instant};

/// The share of its schedule by which a call may fall behind, unless the line is being served.
const SLACK: f64 = 0.2;
/// An attempt is left this many times as long as answers take, and this share of the call's time.
const ANSWER_MARGIN: f64 = 1.5;
const LEAST_MARGIN: f64 = 0.05;
/// A waiter looks at the gate this many times in its slack, or in the time that it has waited.
const LOOKS: u32 = 4;
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);

pub(crate) struct Patience {
    /// When the call began.
    pub began: Instant,
    /// When this retry's backoff ended.
    pub due: Instant,
    /// How long its earlier retries were held.
    pub held: Duration,
    /// When plain backoff would start its last retry.
    pub last_retry: Instant,
    /// When the call must be over.
    pub end: Instant,
}

/// What a waiter sees of its gate.
pub(super) struct Outlook<'a> {
    pub health: &'a Health,
    /// Whether the line is held for a queue at the server.
    pub is_full: bool,
    /// When the line was last seen to be served.
    pub served: Option<Instant>,
    /// When the latest retry was sent.
    pub last_sent: Instant,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Turn {
    Go,
    /// Ask again at this time, or when woken.
    AskAt(Instant),
    GiveUp,
}

impl Patience {
    /// Whether a call that was held has already outlived plain backoff, in vain.
    pub(super) fn is_spent(&self, health: &Health) -> bool {
        !self.held.is_zero() && health.last_failed >= self.last_retry
    }

    pub(super) fn turn(&self, now: Instant, gate: &Outlook<'_>) -> Turn {
        let (health, whole) = (gate.health, self.end - self.began);
        let answer = health
            .last_answer
            .map_or(health.slow_failure, |_| health.slow_answer.mul_f64(ANSWER_MARGIN));
        let last_call = self.began + whole.saturating_sub(answer.max(whole.mul_f64(LEAST_MARGIN)));
        let last_retry = self.last_retry.min(last_call);
        let slack = (self.last_retry - self.began).mul_f64(SLACK);

        if health.is_down() && health.last_failed >= self.last_retry {
            return Turn::GiveUp;
        }
        if now >= last_call {
            let has_just_failed =
                now - health.last_failed <= health.lull().clamp(slack / LOOKS, slack);
            let is_in_vain = if health.is_down() { has_just_failed } else { gate.is_full };
            return if is_in_vain { Turn::GiveUp } else { Turn::Go };
        }
        let (overdue, is_looked_after) = if health.is_down() {
            // While new calls keep coming, one of them will soon tell.
            let is_busy = now - health.last_first_attempt < health.lull();
            (
                last_retry + if is_busy { 2 * slack } else { slack },
                gate.last_sent >= self.last_retry,
            )
        } else {
            let is_served = gate.served.is_some_and(|served| now - served <= slack);
            (self.due + slack.saturating_sub(self.held), is_served)
        };
        if now >= overdue && !is_looked_after {
            return Turn::Go;
        }
        let waited = if health.is_down() { now - last_retry } else { now - self.due };
        let pause = (slack.max(waited) / LOOKS).max(SHORTEST_PAUSE);
        let coming = [last_retry, overdue, last_call].into_iter().filter(|&time| time > now);
        Turn::AskAt(coming.fold(now + pause, Instant::min))
    }
}
