//! One call's waits. They follow from a seed, so the engine can look ahead at them.

use crate::values::policy::{Nanos, Settings};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// A server's wait is lengthened by up to one part in this many, so that clients return apart.
const ASKED_SPREAD: Nanos = 10;

#[derive(Clone, Copy)]
pub(super) struct Waits {
    seed: u64,
    /// The last computed wait, for decorrelated jitter.
    previous: Nanos,
}

impl Waits {
    pub fn new(seed: u64) -> Self {
        Self { seed, previous: 0 }
    }

    /// The wait before retry number `retry`, or `None` if it would take all of `room`.
    pub fn next(
        &mut self,
        settings: &Settings,
        retry: u32,
        asked: Option<Nanos>,
        room: Nanos,
    ) -> Option<Nanos> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        self.seed = rng.random();
        let Some(asked) = asked else {
            self.previous = rng.random_range(settings.wait_range(retry, self.previous));
            return Some(self.previous).filter(|&wait| wait < room);
        };
        // Half of any time that is left over stays with the attempt.
        let spare = room.checked_sub(asked).filter(|&spare| spare > 0)? / 2;
        Some(asked + rng.random_range(0..=spare.min(asked / ASKED_SPREAD)))
    }
}
