//! What surrounds the code that is running: the attempts that enclose it, and any `report` or
//! `testing` wrapper.
//!
//! A call lends its attempt's log and its ledger to the one thread-local for each poll of its body,
//! so a sibling future or another task never sees them.

pub(crate) mod classify;
pub(crate) mod current;
pub(crate) mod key;
pub(crate) mod scope;
pub(crate) mod within;
pub(crate) mod writes;

use crate::engine::Bound;
use crate::engine::attempt_log::AttemptLog;
use crate::engine::ledger::Ledger;
use crate::platform::{Clock, TaskId};
use crate::values::policy::{NEVER, Nanos};
use crate::values::time::Instant;
use classify::ClassifyContext;
use scope::Scope;
use std::cell::RefCell;
use std::mem::{self, ManuallyDrop};
use std::sync::Arc;
use std::time::Duration;
use writes::Claim;

thread_local! {
    /// It has no destructor, so that the guards still work in those of other thread-locals.
    static CONTEXT: ManuallyDrop<RefCell<Context>> = const {
        ManuallyDrop::new(RefCell::new(Context {
            frames: Vec::new(),
            depth: 0,
            scope: None,
            classifying: None,
            is_ending: false,
        }))
    };
    static CLEANUP: Cleanup = const { Cleanup };
}

struct Context {
    /// The first `depth` are the attempts that are being polled, outermost first. The rest are empty,
    /// and to fill one in place is much faster than to push one.
    frames: Vec<Frame>,
    depth: usize,
    scope: Option<Arc<Scope>>,
    classifying: Option<ClassifyContext>,
    /// Whether the thread is ending, so that nothing would free the room for frames later.
    is_ending: bool,
}

struct Cleanup;

impl Drop for Cleanup {
    fn drop(&mut self) {
        with(|context| {
            context.is_ending = true;
            context.shrink();
        });
    }
}

/// An attempt that is being polled.
pub(crate) struct Frame {
    pub log: AttemptLog,
    pub ledger: Ledger,
    call: CallInfo,
    task: TaskId,
}

/// What a frame knows of its call.
#[derive(Clone, Copy)]
pub(crate) struct CallInfo {
    pub started: Instant,
    /// When the attempt is cut, and what `progress()` sets that to.
    pub limit: Nanos,
    pub first_limit: Nanos,
    pub claim: Claim,
    pub clock: Clock,
    /// Whether its limits cut an attempt, and don't only stop further ones.
    pub cuts: bool,
}

impl Frame {
    /// The attempt goes on to another request or inner call, so it has handled any earlier failure.
    #[inline]
    pub fn go_on(&mut self) {
        self.log.go_on();
        self.ledger.set_last_write(None);
    }

    fn bound(&self) -> Option<Bound> {
        let limit = self.call.limit;
        (limit != NEVER).then(|| Bound {
            left: Duration::from_nanos(limit)
                .saturating_sub(self.call.clock.now() - self.call.started),
            length: Duration::from_nanos(limit.saturating_sub(self.log.began())),
            is_callers: false,
        })
    }
}

impl Context {
    #[cold]
    fn grow(&mut self) {
        let clock = Clock::System;
        let call = CallInfo {
            started: clock.now(),
            limit: NEVER,
            first_limit: NEVER,
            claim: Claim::Plain,
            clock,
            cuts: false,
        };
        self.is_ending |= CLEANUP.try_with(|_| ()).is_err();
        self.frames.push(Frame {
            log: AttemptLog::default(),
            ledger: Ledger::default(),
            call,
            task: TaskId::default(),
        });
    }

    #[cold]
    fn shrink(&mut self) {
        self.frames.truncate(self.depth);
        self.frames.shrink_to_fit();
    }

    /// What the wrappers around the running task's code have set.
    #[inline]
    fn scope(&self) -> Option<&Scope> {
        self.scope.as_deref().filter(|scope| scope.task == TaskId::current())
    }

    /// The attempts of the task that is running.
    #[inline]
    fn frames(&mut self) -> &mut [Frame] {
        if self.depth == 0 {
            return &mut [];
        }
        let (frames, task) = (&mut self.frames[..self.depth], TaskId::current());
        let foreign = frames.iter().rposition(|frame| frame.task != task);
        &mut frames[foreign.map_or(0, |last| last + 1)..]
    }
}

/// `use_it` must not run any of the user's code.
#[inline(always)]
#[expect(clippy::inline_always, reason = "each poll passes here twice")]
fn with<R>(use_it: impl FnOnce(&mut Context) -> R) -> R {
    // Unlike `with`, this is inlined.
    let result = CONTEXT.try_with(|context| use_it(&mut context.borrow_mut()));
    result.expect("it has no destructor")
}

#[inline]
pub(crate) fn with_frames<R>(use_them: impl FnOnce(&mut [Frame]) -> R) -> R {
    with(|context| use_them(context.frames()))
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

/// Whether nothing at all surrounds the running code.
#[inline]
pub(crate) fn is_empty() -> bool {
    with(|context| context.depth == 0 && context.scope.is_none())
}

/// The first limit to end, of `within` and of the running attempts that will be cut.
pub(crate) fn bound() -> Option<Bound> {
    let of_attempts = with_frames(|frames| {
        frames
            .iter()
            .filter(|frame| frame.call.cuts)
            .filter_map(Frame::bound)
            .min_by_key(|bound| bound.left)
    });
    within::bound().into_iter().chain(of_attempts).min_by_key(|bound| bound.left)
}

/// While this lives, its attempt is the innermost one.
pub(crate) struct Entered<'a> {
    log: &'a mut AttemptLog,
    ledger: &'a mut Ledger,
}

#[inline(always)]
#[expect(clippy::inline_always, reason = "its arguments then go straight into the frame")]
pub(crate) fn enter<'a>(
    log: &'a mut AttemptLog,
    ledger: &'a mut Ledger,
    call: CallInfo,
) -> Entered<'a> {
    let task = TaskId::current();
    with(|context| {
        if context.depth >= context.frames.len() {
            context.grow();
        }
        let frame = &mut context.frames[context.depth];
        mem::swap(&mut frame.log, log);
        mem::swap(&mut frame.ledger, ledger);
        frame.call = call;
        frame.task = task;
        context.depth += 1;
    });
    Entered { log, ledger }
}

impl Drop for Entered<'_> {
    #[inline(never)]
    fn drop(&mut self) {
        with(|context| {
            context.depth -= 1;
            let frame = &mut context.frames[context.depth];
            mem::swap(&mut frame.log, self.log);
            mem::swap(&mut frame.ledger, self.ledger);
            if context.is_ending {
                context.shrink();
            }
        });
    }
}
