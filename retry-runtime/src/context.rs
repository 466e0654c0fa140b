//! The attempt that is being polled, as its body and the calls inside it see it.
//!
//! A call swaps its `Frame` into a thread-local for the length of each poll of its body, so it is
//! never seen by a sibling future or another task.

use crate::classify::evidence::{Evidence, Reply};
use crate::policy::{NEVER, Nanos, nanos};
use std::cell::RefCell;
use std::mem::{self, ManuallyDrop};
use std::time::Duration;
use tokio::time::Instant;

/// The attempt that is running. See [`attempt`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attempt {
    /// Its number, from 1.
    pub number: u32,
    /// The time until it is cut, by its own limits or an enclosing call's, if it has any.
    pub time_left: Option<Duration>,
}

/// The innermost attempt that is running, or `None` outside `#[retry]` and in a spawned task.
///
/// ```
/// use retry_runtime::{attempt, retry};
///
/// #[retry(idempotent)]
/// async fn pick(mirrors: &[&'static str]) -> std::io::Result<&'static str> {
///     let number = attempt().map_or(1, |attempt| attempt.number);
///     Ok(mirrors[(number as usize - 1) % mirrors.len()])
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// assert_eq!(pick(&["eu", "us"]).await.unwrap(), "eu");
/// assert_eq!(attempt(), None);
/// # }
/// ```
#[must_use]
pub fn attempt() -> Option<Attempt> {
    with_current(|frame, started| Attempt {
        number: frame.number,
        time_left: (frame.limit != NEVER)
            .then(|| Duration::from_nanos(frame.limit).saturating_sub(started.elapsed())),
    })
}

pub(crate) struct Frame {
    /// When the call started. It is `None` only outside every call.
    pub started: Option<Instant>,
    /// When the attempt is cut, by this call or an enclosing one, counted from `started`.
    pub limit: Nanos,
    pub number: u32,
    /// Whether this attempt or an enclosing one is a retry.
    pub is_repeat: bool,
    pub effects: Effects,
    pub notes: Option<Box<Notes>>,
}

/// What an attempt did that concerns every enclosing call.
#[derive(Clone, Copy, Default)]
pub(crate) struct Effects {
    /// It made a write whose key a retry would not send again.
    pub is_unrepeatable: bool,
    /// A request succeeded, or its outcome is unknown.
    pub may_have_written: bool,
}

/// What only a call with a failure needs, boxed to keep every future small.
#[derive(Default)]
pub(crate) struct Notes {
    pub last_failure: Option<String>,
    /// The last computed wait, for decorrelated jitter.
    pub last_wait: Nanos,
    /// How much `testing::skip_waits` has moved the call's start back.
    pub skipped: Duration,
    /// Retries that inner calls made for this one.
    pub inner_retries: u32,
    /// The keys of inner calls, which their errors may hold.
    pub secrets: Vec<String>,
    /// The breakers for which this attempt or an enclosing one is the probe.
    pub probes: Vec<usize>,
    pub replies: Vec<Reply>,
    /// How long an error of the user's own type may stand for the last of `replies`.
    pub last_reply: Relevance,
    pub inner_failure: Option<InnerFailure>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Relevance {
    #[default]
    Over,
    ThisPoll,
    /// The body kept the response, so it may read it before it fails.
    #[cfg_attr(not(feature = "reqwest"), expect(dead_code))]
    UntilNextReply,
}

/// An inner call that gave up or was dropped.
#[derive(Clone, Copy)]
pub(crate) struct InnerFailure {
    pub retries: u32,
    pub lacked_budget: bool,
    pub at: Instant,
    /// The request that failed, as its URL's hash and its status.
    pub request: Option<(u64, Option<u16>)>,
    /// False once the body has gone on to wait for something else.
    pub is_fresh: bool,
}

impl Frame {
    pub fn notes(&mut self) -> &mut Notes {
        self.notes.get_or_insert_default()
    }
}

impl Notes {
    /// Keeps the memory of a body that handles failures in a loop bounded.
    const MOST: usize = 1024;

    pub fn add_reply(&mut self, reply: Reply, relevance: Relevance) {
        push_bounded(&mut self.replies, reply);
        self.last_reply = relevance;
    }

    pub fn add_secret(&mut self, secret: &str) {
        if !self.secrets.iter().any(|known| known == secret) {
            push_bounded(&mut self.secrets, secret.to_owned());
        }
    }

    pub fn add_inner_failure(&mut self, mut failure: InnerFailure) {
        if let Some(sibling) = self.inner_failure.filter(|sibling| sibling.is_fresh) {
            failure.retries = failure.retries.max(sibling.retries);
            failure.lacked_budget |= sibling.lacked_budget;
        }
        self.inner_failure = Some(failure);
    }

    /// The body is polled again, so what happened before did not end the attempt at once.
    fn age(&mut self) {
        if self.last_reply == Relevance::ThisPoll {
            self.last_reply = Relevance::Over;
        }
        if let Some(failure) = &mut self.inner_failure {
            failure.is_fresh = false;
        }
    }
}

fn push_bounded<T>(items: &mut Vec<T>, item: T) {
    if items.len() == Notes::MOST {
        items.drain(..Notes::MOST / 2);
    }
    items.push(item);
}

impl Evidence {
    pub fn request(&self) -> Option<(u64, Option<u16>)> {
        self.url.map(|url| (url.hash, self.status))
    }
}

thread_local! {
    // The outermost frame never has notes. Without a destructor, each access is a plain load.
    static CURRENT: RefCell<ManuallyDrop<Frame>> = const {
        RefCell::new(ManuallyDrop::new(Frame {
            started: None,
            limit: NEVER,
            number: 0,
            is_repeat: false,
            effects: Effects { is_unrepeatable: false, may_have_written: false },
            notes: None,
        }))
    };
}

/// Runs `use_frame` on the innermost running attempt, with the time at which its call started.
#[inline]
pub(crate) fn with_current<R>(use_frame: impl FnOnce(&mut Frame, Instant) -> R) -> Option<R> {
    CURRENT.with_borrow_mut(|frame| frame.started.map(|started| use_frame(frame, started)))
}

/// The limit of the innermost running attempt, counted from `origin`.
pub(crate) fn limit_from(origin: Instant) -> Nanos {
    let limit = with_current(|frame, started| match frame.limit {
        NEVER => NEVER,
        limit => limit.saturating_sub(nanos(origin - started)),
    });
    limit.unwrap_or(NEVER)
}

pub(crate) fn forbid_repeat() {
    with_current(|frame, _| frame.effects.is_unrepeatable = true);
}

/// While this lives, its frame is the current one, and it holds the enclosing one in its place.
pub(crate) struct Entered<'a>(&'a mut Frame);

impl<'a> Entered<'a> {
    pub fn new(frame: &'a mut Frame) -> Self {
        if let Some(notes) = &mut frame.notes {
            notes.age();
        }
        CURRENT.with_borrow_mut(|current| mem::swap(&mut **current, frame));
        Self(frame)
    }
}

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        CURRENT.with_borrow_mut(|current| {
            self.0.effects.is_unrepeatable |= current.effects.is_unrepeatable;
            self.0.effects.may_have_written |= current.effects.may_have_written;
            mem::swap(&mut **current, self.0);
        });
    }
}
