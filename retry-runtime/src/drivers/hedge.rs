//! Hedging: one attempt that is a race of several runs of the body, each with its own log.
//!
//! The first run that writes becomes the only one, so a write is never raced, nor dropped in flight.

use super::call::Call;
use super::options::{Options, Overrides, Source};
use super::results::{Attempted, Fallible, Kept, ResultTypes};
use super::signal::Signal;
use crate::context::{self, scope, within};
use crate::engine::attempt_log::AttemptLog;
use crate::guards::Hedger;
use crate::platform::{Clock, Timer};
use crate::telemetry;
use crate::values::policy::nanos;
use std::any::type_name;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::mem;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

const MOST_BACKUPS: u32 = 2;

/// Asks the result's types something, which only generated code can.
type Ask<R, Answer> = fn(ResultTypes<<R as Fallible>::Ok, <R as Fallible>::Err>) -> Answer;
type IsError<R> = fn(&<R as Fallible>::Ok) -> bool;

impl Call<'_> {
    /// Like `attempt`, with a function that makes the body's future for each run.
    pub async fn attempt_hedged<R: Fallible, F: Future<Output = R>, K>(
        &mut self,
        kept: &mut Option<Kept<K>>,
        overrides: &Overrides<'_>,
        body: impl Fn() -> F,
        is_error: Ask<R, IsError<R>>,
        can_interrupt: Ask<R, bool>,
        signal: impl Signal,
    ) -> Attempted<R::Ok, R::Err, R> {
        let is_error = is_error(ResultTypes(PhantomData));
        let race = race(overrides, body(), move || Some(body()), is_error);
        self.attempt_named(kept, race, type_name::<F>, can_interrupt, signal).await
    }
}

/// Runs `first`, and backups of it if it is slow. It must be polled inside an attempt.
pub(super) async fn race<R: Fallible, F: Future<Output = R>>(
    overrides: &Overrides<'_>,
    first: F,
    mut backup: impl FnMut() -> Option<F>,
    is_error: IsError<R>,
) -> R {
    let Some(hedger) = overrides.hedger else { return first.await };
    let (started, first, mut timer) =
        (Clock::Async.now(), pin!(Some(first)), pin!(Timer::default()));
    let mut race = Race {
        overrides,
        hedger,
        first,
        backups: Vec::new(),
        is_open: true,
        is_settled: false,
        asked: None,
    };
    let mut sent = 0;
    poll_fn(|cx| {
        loop {
            if let Poll::Ready((result, has_succeeded)) = race.poll_runs(cx, is_error) {
                if has_succeeded {
                    hedger.succeeded(nanos(Clock::Async.now() - started));
                }
                return Poll::Ready(result);
            }
            let delay = hedger.delay().filter(|_| race.is_open && sent < MOST_BACKUPS);
            let Some(delay) = delay.map(Duration::from_nanos) else { return Poll::Pending };
            if !timer.is_set() {
                timer.as_mut().set_to(Clock::Async.now().checked_add(delay));
            }
            std::task::ready!(timer.as_mut().poll(cx));
            timer.as_mut().set_to(None);
            race.is_open = race.start(&mut backup).is_some();
            sent += 1;
        }
    })
    .await
}

struct Race<'a, F> {
    overrides: &'a Overrides<'a>,
    hedger: &'a Hedger,
    /// Its log is the one that the attempt's frame holds.
    first: Pin<&'a mut Option<F>>,
    backups: Vec<(Pin<Box<F>>, AttemptLog)>,
    /// Whether another backup may start.
    is_open: bool,
    /// Whether one run is left for good, whose log the frame then holds.
    is_settled: bool,
    /// The longest wait that a run which has failed was asked for.
    asked: Option<Duration>,
}

fn swap_log(log: &mut AttemptLog) {
    context::with_innermost(|frame| mem::swap(&mut frame.log, log));
}

impl<R: Fallible, F: Future<Output = R>> Race<'_, F> {
    fn start(&mut self, backup: &mut impl FnMut() -> Option<F>) -> Option<()> {
        let is_off = !within::are_retries_enabled() || scope::read(|scope| scope.forbids_retries);
        let is_in_backup = context::any(|frame| frame.log.is_backup());
        let log = context::with_innermost(|frame| frame.log.backup())??;
        let future = (!is_off && !is_in_backup).then(backup)??;
        self.hedger.admit().then(|| self.backups.push((Box::pin(future), log)))
    }

    /// Gives the first success, or else the last failure, and leaves its log in the frame.
    fn poll_runs(&mut self, cx: &mut Context<'_>, is_error: IsError<R>) -> Poll<(R, bool)> {
        // Run 0 is the first, and the others are the backups.
        let mut run = usize::from(self.first.is_none());
        while run <= self.backups.len() {
            let (poll, has_written) = self.poll_run(run, cx);
            if has_written {
                run = self.keep_only(run);
            }
            let Poll::Ready(result) = poll else {
                run += 1;
                continue;
            };
            let result = result.into_result();
            let has_succeeded = result.as_ref().is_ok_and(|value| !is_error(value));
            if has_succeeded || self.backups.len() + usize::from(self.first.is_some()) == 1 {
                self.keep_only(run);
                if self.backups.pop().is_some() {
                    self.tell(has_succeeded);
                }
                context::with_innermost(|frame| frame.log.note_rival(self.asked));
                return Poll::Ready((R::from_result(result), has_succeeded));
            }
            self.end(run);
            run = run.max(1);
        }
        Poll::Pending
    }

    /// Also tells whether the call has now done what only one run may do.
    fn poll_run(&mut self, run: usize, cx: &mut Context<'_>) -> (Poll<R>, bool) {
        let has_written = || {
            context::with_innermost(|frame| {
                frame.ledger.may_have_applied().is_some() || frame.log.has_progressed()
            }) == Some(true)
        };
        let Some((future, log)) = run.checked_sub(1).map(|index| &mut self.backups[index]) else {
            let first = self.first.as_mut().as_pin_mut();
            return (first.map_or(Poll::Pending, |first| first.poll(cx)), has_written());
        };
        if self.is_settled {
            return (future.as_mut().poll(cx), false);
        }
        swap_log(log);
        let polled = (future.as_mut().poll(cx), has_written());
        swap_log(log);
        polled
    }
}

impl<F> Race<'_, F> {
    /// Drops the other runs, and gives the number that this one has then.
    fn keep_only(&mut self, run: usize) -> usize {
        if mem::replace(&mut self.is_settled, true) {
            return run;
        }
        for other in (0..=self.backups.len()).rev().filter(|&other| other != run) {
            self.end(other);
        }
        self.is_open = false;
        self.backups.iter_mut().for_each(|(_, log)| swap_log(log));
        run.min(1)
    }

    fn end(&mut self, run: usize) {
        self.is_open = false;
        let asked = if let Some(index) = run.checked_sub(1) {
            let (future, mut log) = self.backups.remove(index);
            swap_log(&mut log);
            drop(future);
            swap_log(&mut log);
            self.tell(false);
            log.longest_wait()
        } else {
            self.first.set(None);
            context::with_innermost(|frame| frame.log.longest_wait()).flatten()
        };
        self.asked = self.asked.max(asked);
    }

    fn tell(&self, has_won: bool) {
        self.hedger.backup_ended(has_won);
        let mut options = Options::new(Source::Borrowed(self.overrides));
        options.body_type = type_name::<F>;
        telemetry::backup(options.name().text, has_won);
    }
}

impl<F> Drop for Race<'_, F> {
    fn drop(&mut self) {
        self.backups.iter().for_each(|_| self.tell(false));
    }
}
