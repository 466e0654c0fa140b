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
    /// Answers 429, whatever the load
    Throttle,
}

/// Which requests a fault hits while it lasts.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Pattern {
    /// Any, by chance.
    Random,
    /// So many first attempts of a call, as with a cold cache or a second mirror.
    FirstAttempts(u32),
    /// Those of a call that is younger than this, as with a file that is still being made.
    UntilAge(Duration),
    /// All of some calls and none of the others, as when one shard is down.
    Shard,
    /// Those in every other span of this length, as with a server that keeps crashing.
    Flapping(Duration),
    /// All. For as long again, so do so many first attempts, as after a restart with a cold cache.
    Restart(u32),
}

/// What the server can tell of a request.
pub(crate) struct Request {
    pub now: Duration,
    /// How many its call has sent, with this one, and when the first was.
    pub number: u32,
    pub call_began: Duration,
    /// From 0 to 1, and the same for all of a call's requests.
    pub shard: f64,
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
    pub pattern: Pattern,
    /// The share of requests that a random fault hits, and of calls for any other.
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

    fn hits(&self, request: &Request, chance: f64) -> bool {
        let &Request { now, number, call_began, shard } = request;
        let is_exposed = self.is_faulty(now) && shard < self.share;
        match self.pattern {
            Pattern::Random => self.is_faulty(now) && chance < self.share,
            Pattern::FirstAttempts(count) => is_exposed && number <= count,
            Pattern::UntilAge(age) => is_exposed && now < call_began + age,
            Pattern::Shard => is_exposed,
            Pattern::Flapping(span) => is_exposed && now.div_duration_f64(span) % 2.0 < 1.0,
            Pattern::Restart(count) => {
                let is_cold = (self.fault_ends()..self.fault_ends() + self.lasts).contains(&now);
                self.is_faulty(now) || (is_cold && number <= count)
            }
        }
    }

    /// Takes a request, and tells when its reply arrives, if it does.
    ///
    /// Queued work is done even if its client has gone, which is what makes a storm last.
    pub(crate) fn request(
        &self,
        request: &Request,
        load: &mut Load,
        luck: &mut Xoshiro256PlusPlus,
    ) -> Option<(Duration, Reply)> {
        let now = request.now;
        let is_hit = self.hits(request, luck.random());
        let slowness = luck.random_range(1.0..=self.spread);
        let refusal = |reply| Some((now + self.latency, reply));
        let resumes = match self.fault {
            Fault::Refuse if is_hit => return refusal(Reply::Failure),
            Fault::Throttle if is_hit => return refusal(Reply::Throttled(None)),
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
