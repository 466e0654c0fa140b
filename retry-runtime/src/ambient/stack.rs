//! The one thread-local. A call puts its attempt on it for the length of each poll of its body, so
//! a sibling future or another task never sees it.

use super::clock::Clock;
use super::seen::Seen;
use crate::values::event::Event;
use crate::values::failure::Failure;
use crate::values::policy::{NEVER, Nanos, Statuses};
use rand::rngs::Xoshiro256PlusPlus;
use std::cell::RefCell;
use std::mem;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::task;

thread_local! {
    static AMBIENT: RefCell<Ambient> =
        const { RefCell::new(Ambient { frames: Vec::new(), depth: 0, scope: None, hearing: None }) };
}

pub(super) struct Ambient {
    /// The first `depth` are the attempts that are being polled, outermost first. The rest are
    /// kept for reuse, which saves each poll from building and dropping one.
    frames: Vec<Frame>,
    depth: usize,
    pub scope: Option<Arc<Scope>>,
    pub hearing: Option<Hearing>,
}

/// An attempt that is being polled.
pub(crate) struct Frame {
    pub number: u32,
    /// When its call started, and how long after that it is cut.
    pub started: Instant,
    pub limit: Nanos,
    /// The limit that `progress()` gives it.
    pub fresh_limit: Nanos,
    pub clock: Clock,
    pub claim: Claim,
    pub key: Option<Arc<str>>,
    pub seen: Seen,
    /// A `LocalSet` polls other tasks from inside an attempt.
    task: Option<task::Id>,
}

/// What a call says of the writes in it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Claim {
    Plain,
    /// It says why they are safe to repeat.
    Reasoned,
    /// It only passes them on, and repeats none that doesn't state a key.
    None,
}

/// What `report` and the `testing` wrappers set for one future.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    /// One list for each enclosing `report`.
    pub reports: Vec<Arc<Mutex<Vec<Event>>>>,
    pub skips_waits: bool,
    pub forbids_retries: bool,
    pub jitter: Option<Arc<Mutex<Xoshiro256PlusPlus>>>,
    pub(super) task: Option<task::Id>,
}

/// The judging of an attempt's error, which is under way.
pub(crate) struct Hearing {
    pub statuses: Statuses,
    /// Whether an earlier request with the same key may still be running.
    pub conflict_is_transient: bool,
    /// The facts behind the last verdict that a classifier delegated.
    pub consulted: Option<Failure>,
}

impl Frame {
    /// Whether the user's code runs in it, and not just a layer's one request.
    pub fn is_body(&self) -> bool {
        self.claim != Claim::None
    }
}

impl Ambient {
    /// The attempts of the task that is running.
    #[inline]
    pub fn frames(&mut self) -> &mut [Frame] {
        if self.depth == 0 {
            return &mut [];
        }
        let task = task::try_id();
        let first = self.frames[..self.depth]
            .iter()
            .rposition(|frame| frame.task != task)
            .map_or(0, |last| last + 1);
        &mut self.frames[first..self.depth]
    }
}

#[cold]
fn grow(frames: &mut Vec<Frame>) -> &mut Frame {
    let (seen, clock, depth) = (Seen::default(), Clock::System, frames.len());
    frames.push(Frame {
        number: 0,
        started: clock.now(),
        limit: NEVER,
        fresh_limit: NEVER,
        clock,
        claim: Claim::Plain,
        key: None,
        seen,
        task: None,
    });
    &mut frames[depth]
}

/// `use_it` must not run any of the user's code. It doesn't run at all while the thread ends.
#[inline(always)]
#[expect(clippy::inline_always, reason = "each poll passes here twice")]
pub(super) fn with<R: Default>(use_it: impl FnOnce(&mut Ambient) -> R) -> R {
    AMBIENT.try_with(|ambient| use_it(&mut ambient.borrow_mut())).unwrap_or_default()
}

#[inline]
pub(crate) fn with_frames<R: Default>(use_them: impl FnOnce(&mut [Frame]) -> R) -> R {
    with(|ambient| use_them(ambient.frames()))
}

#[inline]
pub(crate) fn with_innermost<R>(use_it: impl FnOnce(&mut Frame) -> R) -> Option<R> {
    with_frames(|frames| frames.last_mut().map(use_it))
}

pub(crate) fn for_each(change: impl FnMut(&mut Frame)) {
    with_frames(|frames| frames.iter_mut().for_each(change));
}

pub(crate) fn any(holds: impl FnMut(&Frame) -> bool) -> bool {
    with_frames(|frames| frames.iter().any(holds))
}

/// The time until the first of the running attempts is cut.
pub(crate) fn time_left() -> Option<Duration> {
    let left = |frame: &Frame| {
        Duration::from_nanos(frame.limit).saturating_sub(frame.clock.now() - frame.started)
    };
    with_frames(|frames| frames.iter().filter(|frame| frame.limit != NEVER).map(left).min())
}

/// While this lives, its attempt is the innermost one.
pub(crate) struct Entered<'a>(&'a mut Seen);

impl<'a> Entered<'a> {
    /// `describe` must set every public field but `seen`, and `key` only if there is one.
    /// Tells too whether nothing at all surrounds the attempt.
    #[inline]
    pub fn new(seen: &'a mut Seen, describe: impl FnOnce(&mut Frame)) -> (Self, bool) {
        let task = task::try_id();
        let is_alone = with(|ambient| {
            let depth = ambient.depth;
            let frame = if depth < ambient.frames.len() {
                &mut ambient.frames[depth]
            } else {
                grow(&mut ambient.frames)
            };
            mem::swap(&mut frame.seen, seen);
            (frame.task, ambient.depth) = (task, depth + 1);
            describe(frame);
            depth == 0 && ambient.scope.is_none()
        });
        (Self(seen), is_alone)
    }
}

impl Drop for Entered<'_> {
    #[inline(never)]
    fn drop(&mut self) {
        with(|ambient| {
            ambient.depth -= 1;
            let frame = &mut ambient.frames[ambient.depth];
            mem::swap(&mut frame.seen, self.0);
            frame.key = None;
        });
    }
}
