//! Learns when a backup is worth sending, and limits how many are.
//!
//! It takes no lock. Two threads may lose each other's update of an average, which does no harm.

use crate::values::policy::{NEVER, Nanos};
use std::sync::atomic::{
    AtomicBool, AtomicI32, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed,
};

/// The delay is learnt from so many of the latest calls, anew after each batch.
const WINDOW: usize = 1024;
const BATCH: usize = 32;
/// An attempt is slow once it is past this percentile, and past twice the median.
const PERCENTILE: usize = 93;
/// A backup costs one token. Tokens and shares are counted in thousandths.
const ONE: i32 = 1000;
const MOST_TOKENS: i32 = 20 * ONE;
/// What a call earns, and the share of backups that win at which it does.
const LEAST_EARNED: (i32, i32) = (10, 150);
const MOST_EARNED: (i32, i32) = (100, 400);
/// The share of wins is an average of about so many backups.
const WIN_MEMORY: i32 = 32;

/// The state of one hedged function or layer.
pub struct Hedger {
    is_fixed: bool,
    delay: AtomicU64,
    /// In microseconds.
    latencies: [AtomicU32; WINDOW],
    calls: AtomicUsize,
    tokens: AtomicI32,
    win_share: AtomicI32,
    is_failing: AtomicBool,
}

impl Hedger {
    /// Without a fixed delay it sends no backup until it has seen a batch of calls.
    #[must_use]
    pub const fn new(fixed_delay: Option<Nanos>) -> Self {
        Self {
            is_fixed: fixed_delay.is_some(),
            delay: AtomicU64::new(if let Some(delay) = fixed_delay { delay } else { NEVER }),
            latencies: [const { AtomicU32::new(0) }; WINDOW],
            calls: AtomicUsize::new(0),
            tokens: AtomicI32::new(MOST_TOKENS / 2),
            win_share: AtomicI32::new(MOST_EARNED.1),
            is_failing: AtomicBool::new(false),
        }
    }

    /// How long to wait before each backup, once that is known.
    pub(crate) fn delay(&self) -> Option<Nanos> {
        Some(self.delay.load(Relaxed)).filter(|&delay| delay != NEVER)
    }

    /// Takes a token for a backup, if there is one and the server is well.
    pub(crate) fn admit(&self) -> bool {
        let pay = |tokens| (tokens >= ONE).then_some(tokens - ONE);
        !self.is_failing.load(Relaxed) && self.tokens.fetch_update(Relaxed, Relaxed, pay).is_ok()
    }

    pub(crate) fn backup_ended(&self, has_won: bool) {
        let share = self.win_share.load(Relaxed);
        self.win_share.store(share + (i32::from(has_won) * ONE - share) / WIN_MEMORY, Relaxed);
    }

    pub(crate) fn succeeded(&self, took: Nanos) {
        if self.is_failing.load(Relaxed) {
            self.is_failing.store(false, Relaxed);
        }
        let ((least, low), (most, high)) = (LEAST_EARNED, MOST_EARNED);
        let above = self.win_share.load(Relaxed).clamp(low, high) - low;
        if self.tokens.load(Relaxed) < MOST_TOKENS {
            self.tokens.fetch_add(least + (most - least) * above / (high - low), Relaxed);
        }
        if !self.is_fixed {
            self.learn(took);
        }
    }

    /// No backup follows until a call succeeds. After throttling they must be earned anew, too.
    pub(crate) fn failed(&self, is_throttled: bool) {
        self.is_failing.store(true, Relaxed);
        if is_throttled {
            self.tokens.store(0, Relaxed);
        }
    }

    fn learn(&self, took: Nanos) {
        let earlier = self.calls.fetch_add(1, Relaxed);
        self.latencies[earlier % WINDOW]
            .store((took / 1000).try_into().unwrap_or(u32::MAX), Relaxed);
        if earlier % BATCH != BATCH - 1 {
            return;
        }
        let mut all = self.latencies.each_ref().map(|latency| latency.load(Relaxed));
        let known = &mut all[..=earlier.min(WINDOW - 1)];
        let count = known.len();
        let (faster, &mut slow, _) = known.select_nth_unstable(count * PERCENTILE / 100);
        let median = *faster.select_nth_unstable(count / 2).1;
        self.delay.store(u64::from(slow).max(2 * u64::from(median)) * 1000, Relaxed);
    }
}
