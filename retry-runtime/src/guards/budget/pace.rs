//! The pace: how many throttled retries may go in each second.
//!
//! It rises with every retry that had to wait for it, and falls when one is refused. So it settles
//! just around the server's rate, and needs no answer, which may take long, to find it.

use super::window::Sample;
use std::time::{Duration, Instant};

/// Rates count in the server's wait, or in this if that is longer or unknown.
const LONGEST_UNIT: Duration = Duration::from_secs(1);
/// Retries in each unit, at first.
const INITIAL: f64 = 2.0;
/// Each retry adds this share of the rate, times the retries since the last refusal ..
const GROWTH_PER_RETRY: f64 = 0.002;
/// .. but at most this share, and at most so many retries in each unit.
const FASTEST_GROWTH: f64 = 0.25;
const LARGEST_STEP: f64 = 1.5;
/// What a refusal leaves of a rate that had settled, and of one that was still far off.
const GENTLE_CUT: f64 = 0.85;
const HARD_CUT: f64 = 0.5;
/// No cut goes below this share of the first attempts, which it would only leave the room to ..
const LEAST_SHARE: f64 = 0.05;
/// .. nor below one retry in the server's wait, or in this if it names none.
const SLOWEST_GAP: Duration = Duration::from_secs(10);
/// So many retries without a refusal show that the rate had not settled.
const LONG_RUN: u32 = 100;
/// After so many refusals in a row the limit is not one that a slower pace gets under.
const FUTILE_REFUSALS: u32 = 8;
/// After so many units and retries without any refusal, the limit has eased.
const EASED_UNITS: u32 = 2;
const EASED_RUN: u32 = 4;
/// The longest that the whole line waits on one server's word.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

pub(super) struct Pace {
    unit: Duration,
    /// Retries in each unit.
    rate: f64,
    /// Retries that have waited for the pace since the last cut.
    run: u32,
    last_cut: Instant,
    /// First attempts that were answered since then.
    pub first_attempts: f64,
    last_refusal: Instant,
    refusals_in_a_row: u32,
    /// Whether first attempts have taken all of the limit, and none was refused, during those.
    is_saturated: bool,
}

impl Pace {
    pub fn new(now: Instant) -> Self {
        let (unit, rate) = (LONGEST_UNIT, INITIAL);
        Self {
            unit,
            rate,
            run: u32::MAX,
            last_cut: now,
            first_attempts: 0.0,
            last_refusal: now,
            refusals_in_a_row: 0,
            is_saturated: false,
        }
    }

    pub fn is_futile(&self) -> bool {
        self.refusals_in_a_row >= FUTILE_REFUSALS && !self.is_saturated
    }

    pub fn is_contended(&self) -> bool {
        self.refusals_in_a_row > 1
    }

    /// Notes a retry, and gives the time until the next.
    pub fn gap_after_retry(&mut self, now: Instant, has_waited: bool) -> Duration {
        if has_waited {
            self.run = self.run.saturating_add(1);
            let has_eased =
                self.run >= EASED_RUN && now - self.last_refusal > EASED_UNITS * self.unit;
            let share =
                if has_eased { FASTEST_GROWTH } else { GROWTH_PER_RETRY * f64::from(self.run) };
            self.rate += (share.min(FASTEST_GROWTH) * self.rate).min(LARGEST_STEP);
        }
        self.unit.div_f64(self.rate)
    }

    pub fn accepted(&mut self, sample: Sample) {
        if sample.is_retry {
            self.refusals_in_a_row = 0;
        } else {
            self.first_attempts += 1.0;
        }
    }

    /// Notes a refusal, and gives the wait that the whole line should obey, if there is one.
    pub fn refused(&mut self, sample: Sample, asked: Option<Duration>) -> Option<Duration> {
        self.unit = asked.map_or(LONGEST_UNIT, |asked| asked.min(LONGEST_UNIT));
        self.last_refusal = sample.ended;
        self.is_saturated &= sample.is_retry;
        // What was sent before the last cut says nothing about the present rate.
        if !sample.is_retry || sample.sent < self.last_cut {
            return None;
        }
        self.refusals_in_a_row =
            if self.run > 1 { 1 } else { self.refusals_in_a_row.saturating_add(1) };
        self.is_saturated =
            self.first_attempts > 0.0 && (self.is_saturated || self.refusals_in_a_row <= 2);
        let in_units =
            |count: f64, time: Duration| count * self.unit.div_duration_f64(time.max(self.unit));
        let least = in_units(LEAST_SHARE * self.first_attempts, sample.ended - self.last_cut)
            .max(in_units(1.0, asked.unwrap_or(SLOWEST_GAP).min(LONGEST_PAUSE)));
        let cut = self.rate * if self.run < LONG_RUN { GENTLE_CUT } else { HARD_CUT };
        self.rate = cut.max(least.min(self.rate));
        (self.run, self.last_cut, self.first_attempts) = (0, sample.ended, 0.0);
        asked.filter(|_| self.is_contended()).map(|asked| asked.min(LONGEST_PAUSE))
    }
}
