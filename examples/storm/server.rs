//! A model of one server, on tokio's paused clock.

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use std::time::Duration;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Fault {
    /// Refuses requests, at no cost to itself
    Refuse,
    /// Stops working, while its queue fills
    Hang,
    /// Does the work, and then fails
    Fail,
}

/// The server and its fault. Times are from the start of the run.
#[derive(Debug, Clone, Copy)]
pub struct Server {
    /// Requests a second, served one at a time, or `None` for no limit.
    pub capacity: Option<f64>,
    pub queue: u32,
    pub latency: Duration,
    pub fault: Fault,
    /// The share of requests that the fault hits.
    pub share: f64,
    pub starts: Duration,
    pub lasts: Duration,
}

impl Server {
    pub fn fault_ends(&self) -> Duration {
        self.starts + self.lasts
    }

    pub fn is_faulty(&self, now: Duration) -> bool {
        (self.starts..self.fault_ends()).contains(&now)
    }

    /// Takes a request, and tells when its reply arrives and whether it is a success.
    ///
    /// Queued work is done even if its client has gone, which is what makes a storm last.
    pub fn request(
        &self,
        now: Duration,
        busy_until: &mut Duration,
        rng: &mut Xoshiro256PlusPlus,
    ) -> (Duration, bool) {
        let refusal = (now + self.latency, false);
        let is_hit = self.is_faulty(now) && rng.random_bool(self.share);
        let resumes = match self.fault {
            Fault::Refuse if is_hit => return refusal,
            Fault::Hang if self.is_faulty(now) => self.fault_ends(),
            _ => now,
        };
        let work = self
            .capacity
            .map_or(Duration::ZERO, |capacity| Duration::from_secs_f64(1.0 / capacity));
        if busy_until.saturating_sub(resumes) > work * self.queue {
            return refusal;
        }
        *busy_until = resumes.max(*busy_until) + work;
        (*busy_until + self.latency, !(is_hit && self.fault == Fault::Fail))
    }
}
