//! A model of one server.

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use std::time::Duration;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Fault {
    /// Refuses requests, at no cost to itself
    Refuse,
    /// Stops working, while its queue fills
    Hang,
    /// Takes requests and never answers them
    Lose,
    /// Does the work, and then fails
    Fail,
}

#[derive(Debug, Clone, Copy)]
pub struct RateLimit {
    /// So many requests pass in each period.
    pub requests: f64,
    pub period: Duration,
    /// Whether all of them come back when the period ends, and not one by one.
    pub is_fixed_window: bool,
    pub sends_retry_after: bool,
}

/// The server and its fault. Times are from the start of the run.
#[derive(Debug, Clone, Copy)]
pub struct Server {
    /// Requests a second, served one at a time, or `None` for no limit.
    pub capacity: Option<f64>,
    pub queue: u32,
    /// How long a refusal takes.
    pub latency: Duration,
    /// How long an answer takes at least, and the factor by which it may take longer.
    pub answer: Duration,
    pub spread: f64,
    pub rate_limit: Option<RateLimit>,
    pub fault: Fault,
    /// The share of requests that the fault hits.
    pub share: f64,
    pub starts: Duration,
    pub lasts: Duration,
}

#[derive(Default)]
pub struct Load {
    busy_until: Duration,
    /// How much of the rate limit was used up at this time.
    used: (f64, Duration),
}

#[derive(Clone, Copy)]
pub enum Reply {
    Answer,
    Failure,
    Throttled(Option<Duration>),
}

impl RateLimit {
    /// Takes a request, or tells when one would pass.
    fn take(self, now: Duration, (used, updated): &mut (f64, Duration)) -> Result<(), Duration> {
        let periods = |time: Duration| time.div_duration_f64(self.period);
        let wait = if self.is_fixed_window {
            if periods(now).floor() > periods(*updated).floor() {
                *used = 0.0;
            }
            self.period.mul_f64(1.0 - periods(now).fract())
        } else {
            *used = (*used - self.requests * periods(now.saturating_sub(*updated))).max(0.0);
            self.period.div_f64(self.requests)
        };
        *updated = now;
        if *used + 1.0 > self.requests.max(1.0) {
            return Err(Duration::from_secs_f64(wait.as_secs_f64().ceil()));
        }
        *used += 1.0;
        Ok(())
    }
}

impl Server {
    pub fn fault_ends(&self) -> Duration {
        self.starts + self.lasts
    }

    pub fn is_faulty(&self, now: Duration) -> bool {
        (self.starts..self.fault_ends()).contains(&now)
    }

    /// Takes a request, and tells when its reply arrives, if it does.
    ///
    /// Queued work is done even if its client has gone, which is what makes a storm last.
    pub(crate) fn request(
        &self,
        now: Duration,
        load: &mut Load,
        luck: &mut Xoshiro256PlusPlus,
    ) -> Option<(Duration, Reply)> {
        let (is_hit, slowness) =
            (luck.random_bool(self.share), luck.random_range(1.0..=self.spread));
        let is_hit = is_hit && self.is_faulty(now);
        let refusal = |reply| Some((now + self.latency, reply));
        let resumes = match self.fault {
            Fault::Refuse if is_hit => return refusal(Reply::Failure),
            Fault::Lose if is_hit => return None,
            Fault::Hang if self.is_faulty(now) => self.fault_ends(),
            _ => now,
        };
        if let Some(limit) = self.rate_limit
            && let Err(wait) = limit.take(now, &mut load.used)
        {
            return refusal(Reply::Throttled(limit.sends_retry_after.then_some(wait)));
        }
        let work = self
            .capacity
            .map_or(Duration::ZERO, |capacity| Duration::from_secs_f64(1.0 / capacity));
        if load.busy_until.saturating_sub(resumes) > work * self.queue {
            return refusal(Reply::Failure);
        }
        load.busy_until = resumes.max(load.busy_until) + work;
        let reply =
            if is_hit && self.fault == Fault::Fail { Reply::Failure } else { Reply::Answer };
        Some((load.busy_until + self.answer.mul_f64(slowness), reply))
    }
}
