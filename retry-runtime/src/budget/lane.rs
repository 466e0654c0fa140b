//! One runtime's share of a budget, and a call's seat in it.
//!
//! Runtimes can have different clocks, so each gets its own ledger, for as long as any of its calls
//! is retrying. Lanes are reused but never freed, so that first attempts can find theirs unlocked.

use super::ledger::{self, Admission, FirstAttempts, Ledger, Place};
use crate::policy::{NEVER, nanos};
use crate::scope::lock;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::task::Waker;
use std::time::Duration;
use tokio::runtime::Handle;
use tokio::time::Instant;

/// How often the front of the line looks at the answers, which take no lock and so wake nobody.
const FRONT_CHECK: Duration = Duration::from_millis(20);
/// How often the others do, in case the front's future is not being polled.
const BACK_CHECK: Duration = Duration::from_secs(5);

/// A first attempt in `Lane::first_attempts`. The bits below count sixteenths of an answer.
const BEGUN: u64 = 1 << 36;

#[derive(Default)]
pub(super) struct Lanes {
    first: Lane,
    /// Keeps two threads of one runtime from claiming a lane each.
    claiming: Mutex<()>,
}

#[derive(Default)]
struct Lane {
    runtime: AtomicU64,
    /// Whether first attempts need to report. While it is false they write nothing.
    is_short: AtomicBool,
    first_attempts: AtomicU64,
    /// How long the last attempt that timed out took, which shows limits set inside the body.
    last_timeout: AtomicU64,
    ledger: Mutex<Option<Ledger>>,
    next: OnceLock<Box<Lane>>,
}

/// How long an attempt took, and how long it was allowed.
#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub took: Duration,
    pub limit: Duration,
}

impl Lanes {
    #[inline]
    pub fn is_short(&self) -> bool {
        self.iter().any(|lane| lane.is_short.load(Relaxed))
    }

    pub fn first_attempt_begun(&self) {
        if let Some(lane) = self.short_lane() {
            lane.first_attempts.fetch_add(BEGUN, Relaxed);
        }
    }

    pub fn first_attempt_answered(&self, timing: Timing) {
        if let Some(lane) = self.short_lane() {
            #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "0 to 16")]
            let sixteenths = (16.0 * lane.headroom(timing)) as u64;
            lane.first_attempts.fetch_add(sixteenths, Relaxed);
        }
    }

    fn short_lane(&self) -> Option<&Lane> {
        let runtime = current_runtime();
        self.iter()
            .find(|lane| lane.is_short.load(Relaxed) && lane.runtime.load(Relaxed) == runtime)
    }

    pub fn join(&self, now: Instant) -> Seat<'_> {
        let runtime = current_runtime();
        let _claiming = lock(&self.claiming);
        let mut lane =
            self.iter().find(|lane| lane.runtime.load(Relaxed) == runtime).unwrap_or(&self.first);
        loop {
            let mut ledger = lock(&lane.ledger);
            if ledger.is_none() {
                lane.runtime.store(runtime, Relaxed);
                lane.first_attempts.store(0, Relaxed);
                lane.last_timeout.store(NEVER, Relaxed);
            }
            if lane.runtime.load(Relaxed) == runtime {
                ledger.get_or_insert_with(|| Ledger::new(now)).join();
                return Seat { lane, standing: Standing::Resting };
            }
            lane = lane.next.get_or_init(Box::default);
        }
    }

    #[inline]
    fn iter(&self) -> impl Iterator<Item = &Lane> {
        std::iter::successors(Some(&self.first), |lane| lane.next.get().map(Box::as_ref))
    }
}

fn current_runtime() -> u64 {
    // An `Id` is a number that shows only through `Hash`.
    let id = Handle::try_current().ok().map(|handle| handle.id());
    BuildHasherDefault::<DefaultHasher>::new().hash_one(id)
}

impl Lane {
    fn headroom(&self, timing: Timing) -> f64 {
        let last_timeout = Duration::from_nanos(self.last_timeout.load(Relaxed));
        // An answer that took longer shows that the timeout was for something else.
        let limit =
            if timing.took < last_timeout { timing.limit.min(last_timeout) } else { timing.limit };
        ledger::headroom(timing.took, limit)
    }

    /// Runs `change` on the ledger, brought up to `now` if that is given, and moves the line.
    fn change<R: Default>(&self, now: Option<Instant>, change: impl FnOnce(&mut Ledger) -> R) -> R {
        let mut slot = lock(&self.ledger);
        let Some(ledger) = slot.as_mut() else { return R::default() };
        let front = ledger.front();
        if let Some(now) = now {
            let packed = self.first_attempts.swap(0, Relaxed);
            #[expect(clippy::cast_precision_loss, reason = "36 bits")]
            let answers = (packed % BEGUN) as f64 / 16.0;
            ledger.update(now, FirstAttempts { begun: (packed / BEGUN) as u32, answers });
        }
        let result = change(ledger);
        let wakers = ledger.release(front);
        self.is_short.store(ledger.retrying > 0 && ledger.is_short(), Relaxed);
        slot.take_if(|ledger| ledger.retrying == 0);
        drop(slot);
        wakers.into_iter().for_each(Waker::wake);
        result
    }
}

/// A retrying call's membership of a lane. Dropping it leaves nothing behind.
pub(crate) struct Seat<'a> {
    lane: &'a Lane,
    standing: Standing,
}

#[derive(Clone, Copy)]
enum Standing {
    Resting,
    InLine(Place),
    Admitted(Admission),
}

#[derive(Default)]
pub(crate) enum Turn {
    #[default]
    Now,
    /// Ask again when woken, or after this long.
    Later(Duration),
    Hopeless,
}

impl Seat<'_> {
    /// Asks to retry, after `failures` failed attempts and `waited` in line.
    pub fn ask(&mut self, now: Instant, failures: u32, waited: Duration, waker: &Waker) -> Turn {
        self.lane.change(Some(now), |ledger| {
            if let Standing::Resting = self.standing {
                self.standing =
                    ledger.ask(failures, waker).map_or_else(Standing::InLine, Standing::Admitted);
            }
            let Standing::InLine(place) = self.standing else { return Turn::Now };
            match ledger.check(place, waker) {
                None => {
                    self.standing = Standing::Admitted(Admission::Line);
                    Turn::Now
                }
                Some(_) if ledger.is_hopeless(waited) => Turn::Hopeless,
                Some(is_front) => Turn::Later(if is_front { FRONT_CHECK } else { BACK_CHECK }),
            }
        })
    }

    /// Reports the end of an attempt, with its timing if it was answered.
    pub fn settle(&mut self, now: Instant, answer: Option<Timing>) {
        let standing = std::mem::replace(&mut self.standing, Standing::Resting);
        let headroom = answer.map(|timing| self.lane.headroom(timing));
        self.lane.change(Some(now), |ledger| {
            if let Standing::Admitted(admission) = standing {
                ledger.settle(admission, headroom);
            }
        });
    }

    pub fn note_timeout(&self, took: Duration) {
        self.lane.last_timeout.store(nanos(took), Relaxed);
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        // A future can be dropped outside its runtime, where the clock is another one.
        self.lane.change(None, |ledger| {
            match self.standing {
                Standing::Resting => {}
                Standing::InLine(place) => ledger.withdraw(place),
                Standing::Admitted(admission) => ledger.settle(admission, None),
            }
            ledger.leave();
        });
    }
}
