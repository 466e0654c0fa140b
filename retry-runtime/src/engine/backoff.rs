//! One call's waits. They follow from a seed, so the engine can look ahead at them.

use crate::values::policy::{Nanos, Settings};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// A server's wait is lengthened by up to one part in this many, so that clients return apart.
const ASKED_SPREAD: Nanos = 10;

/// The wait that a failure asks for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Asked {
    Nothing,
    Exactly(Nanos),
    /// The server's word has been obeyed before, in vain, so a longer backoff counts too.
    AtLeast(Nanos),
}

impl Asked {
    pub fn least(self) -> Option<Nanos> {
        match self {
            Self::Nothing => None,
            Self::Exactly(wait) | Self::AtLeast(wait) => Some(wait),
        }
    }

    /// What the same failure asks for when it comes again.
    pub fn again(self) -> Self {
        self.least().filter(|&wait| wait > 0).map_or(self, Self::AtLeast)
    }
}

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
        asked: Asked,
        room: Nanos,
    ) -> Option<Nanos> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        self.seed = rng.random();
        self.previous = rng.random_range(settings.wait_range(retry, self.previous));
        let backoff = Some(self.previous).filter(|&wait| wait < room);
        let Some(least) = asked.least() else { return backoff };
        // Half of any time that is left over stays with the attempt.
        let spare = room.checked_sub(least).filter(|&spare| spare > 0)? / 2;
        let obeyed = least + rng.random_range(0..=spare.min(least / ASKED_SPREAD));
        Some(obeyed).max(backoff.filter(|_| matches!(asked, Asked::AtLeast(_))))
    }
}
