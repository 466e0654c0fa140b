//! What a run measured.

use crate::drill::{Drill, Traffic};
use std::collections::BTreeMap;
use std::time::Duration;

/// How long new calls keep coming after the fault. Not to recover within it is "never".
pub const AFTERMATH: Duration = Duration::from_mins(2);
/// A server is back once this percentage of new calls succeed at their first attempt.
const RECOVERED: usize = 95;

#[derive(Clone, Copy, Default)]
pub struct Call {
    pub began: Duration,
    pub took: Duration,
    pub requests: u32,
    pub is_ok: bool,
    /// It could never succeed.
    pub is_doomed: bool,
}

pub struct Results {
    pub drill: Drill,
    /// In the order in which they began.
    pub calls: Vec<Call>,
    /// When each request was sent.
    pub requests: Vec<Duration>,
}

fn ratio(part: usize, whole: usize) -> f64 {
    let number = |count| f64::from(u32::try_from(count).expect("a run is short"));
    number(part) / number(whole.max(1))
}

impl Results {
    /// Of a service only the time of its fault counts, if it has one.
    fn is_measured(&self, time: Duration) -> bool {
        !self.has_outage() || self.drill.server.is_faulty(time)
    }

    pub fn has_outage(&self) -> bool {
        matches!(self.drill.traffic, Traffic::Service { .. }) && !self.drill.server.lasts.is_zero()
    }

    fn hopeful_calls(&self) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(|call| !call.is_doomed && self.is_measured(call.began))
    }

    /// Requests for each call.
    pub fn load(&self) -> f64 {
        let requests = self.requests.iter().filter(|&&time| self.is_measured(time)).count();
        ratio(requests, self.calls.iter().filter(|call| self.is_measured(call.began)).count())
    }

    pub fn requests_each_second(&self) -> Vec<u32> {
        let mut counts = Vec::new();
        for time in &self.requests {
            let second = usize::try_from(time.as_secs()).expect("a run is short");
            counts.resize(counts.len().max(second + 1), 0);
            counts[second] += 1;
        }
        counts
    }

    /// The percentage that succeed of the calls that could.
    pub fn successes(&self) -> f64 {
        100.0
            * ratio(
                self.hopeful_calls().filter(|call| call.is_ok).count(),
                self.hopeful_calls().count(),
            )
    }

    /// The seconds within which this percentage of those calls return.
    pub fn percentile(&self, percent: usize) -> f64 {
        let mut times: Vec<_> = self.hopeful_calls().map(|call| call.took).collect();
        times.sort();
        times.get(times.len().saturating_sub(1) * percent / 100).map_or(0.0, Duration::as_secs_f64)
    }

    /// The second at which the last call returned.
    pub fn finished(&self) -> f64 {
        self.calls.iter().map(|call| call.began + call.took).max().unwrap_or_default().as_secs_f64()
    }

    /// The seconds from the end of the fault until the server is back for good.
    pub fn recovery(&self) -> Option<u64> {
        let mut seconds = BTreeMap::<_, (usize, usize)>::new();
        for call in self.calls.iter().filter(|call| !call.is_doomed) {
            if let Some(since) = call.began.checked_sub(self.drill.server.fault_ends()) {
                let (calls, at_once) = seconds.entry(since.as_secs()).or_default();
                *calls += 1;
                *at_once += usize::from(call.is_ok && call.requests == 1);
            }
        }
        let last_bad =
            seconds.iter().rfind(|(_, (calls, at_once))| at_once * 100 < calls * RECOVERED);
        Some(last_bad.map_or(0, |(second, _)| second + 1))
            .filter(|&time| time < AFTERMATH.as_secs())
    }

    /// Load, successes, and the times that matter for its traffic.
    pub fn summary(&self) -> [String; 3] {
        // Rounded down, so that 100% means all.
        let successes = (self.successes() * 10.0).floor() / 10.0;
        let time = match (self.drill.traffic, self.drill.server.capacity, self.recovery()) {
            (Traffic::Jobs { .. }, ..) => format!("done in {:.1} s", self.finished()),
            (_, Some(_), Some(recovery)) if self.has_outage() => format!("back in {recovery} s"),
            (_, Some(_), None) if self.has_outage() => "never back".to_owned(),
            _ if self.has_outage() => format!("90% in {:.1} s", self.percentile(90)),
            _ => format!("all in {:.1} s", self.percentile(100)),
        };
        [format!("{:.2}x", self.load()), format!("{successes:.1}%"), time]
    }
}
