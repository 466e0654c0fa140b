//! The part of a call that knows its result's types, for the async and the blocking driver alike.

use super::call::{Call, Phase, State};
use super::results::{Describe, ErrorJudge, Holds, Interrupt, Kept, ResultStore, ValueJudge};
use super::site::{Options, Overrides, Site};
use crate::telemetry::redact::Text;
use crate::values::event::{Event, Next, Stop};
use crate::values::failure::Failure;

/// One call, with the result that it returns if the next attempt is refused.
pub struct Retry<'a, K> {
    pub(super) call: Call<'a>,
    pub(super) kept: Option<Kept<K>>,
}

/// A call that is about to wait.
pub struct Pause<T, E> {
    /// `None` if the attempt was cut.
    pub(super) result: Option<Result<T, E>>,
    pub(super) event: Event,
    describe: Describe<E>,
    holds_connection: bool,
}

/// The call's result, or else its pause.
type Decision<T, E> = Result<Result<T, E>, Pause<T, E>>;

impl<'a, K> Retry<'a, K> {
    #[inline]
    #[must_use]
    pub fn new(site: &'static Site, overrides: Option<&'a Overrides<'a>>) -> Self {
        let options = Options { site, overrides, body_type: || "" };
        Self { call: Call { options, state: State::new(site.clock()) }, kept: None }
    }

    /// Gives the call's result, or `None` to go round again.
    #[inline(always)]
    #[expect(clippy::inline_always, reason = "it folds to one test, and the rest is shared")]
    pub fn finish<T, E>(
        &mut self,
        outcome: Option<Result<T, E>>,
        errors: ErrorJudge<'_, E>,
        values: ValueJudge<'_, T>,
        interrupt: Interrupt<'_, E>,
        describe: Describe<E>,
        store: ResultStore<T, E, K>,
    ) -> Option<Result<T, E>> {
        if matches!(&outcome, Some(Ok(value)) if values.until.is_none() && !(values.is_error)(value))
        {
            self.call.succeed();
            return outcome;
        }
        self.finish_slowly(outcome, errors, values, interrupt, describe, store)
    }

    #[inline(never)]
    fn finish_slowly<T, E>(
        &mut self,
        outcome: Option<Result<T, E>>,
        errors: ErrorJudge<'_, E>,
        values: ValueJudge<'_, T>,
        interrupt: Interrupt<'_, E>,
        describe: Describe<E>,
        store: ResultStore<T, E, K>,
    ) -> Option<Result<T, E>> {
        let decision = self.decide(outcome, errors, values, interrupt, describe, store);
        decision.map_err(|pause| self.keep(pause, store)).ok()
    }

    /// The first half of `finish`, for a call that has a hook to run before the second.
    #[expect(clippy::result_large_err, reason = "the slow path")]
    pub fn decide<T, E>(
        &mut self,
        outcome: Option<Result<T, E>>,
        ErrorJudge { built_in, when }: ErrorJudge<'_, E>,
        ValueJudge { is_error, judge, until }: ValueJudge<'_, T>,
        interrupt: Interrupt<'_, E>,
        describe: Describe<E>,
        store: ResultStore<T, E, K>,
    ) -> Decision<T, E> {
        let call = &mut self.call;
        let overrule = |error: &E| when.map(|when| when(error));
        let interrupt =
            |why| interrupt.expect("only a call that can make an error is interrupted")(why);
        let (result, failure, event) = match (outcome, call.state.phase) {
            (Some(Ok(value)), _) => {
                let is_ready = until.is_none_or(|until| call.run_again(|| until(&value)));
                if is_ready && !is_error(&value) {
                    call.succeed();
                    return Ok(Ok(value));
                }
                let failure = call.judge(&|| (judge(&value), None));
                let event = call.settle(&failure, is_ready, &|text| text.push(&failure), false);
                (Some(Ok(value)), failure, event)
            }
            (Some(Err(error)), _) => {
                let failure = call.judge(&|| (built_in(&error), overrule(&error)));
                let has_later_text = store.holds == Holds::Errors && !failure.is_response;
                let event =
                    call.settle(&failure, true, &|text| describe(&error, text), has_later_text);
                (Some(Err(error)), failure, event)
            }
            (None, Phase::Refused(stop)) => {
                let why = call.stop(stop);
                return Ok(self
                    .kept
                    .take()
                    .map_or_else(|| Err(interrupt(why)), |kept| (store.restore)(kept.0)));
            }
            (None, _) => {
                let why = call.cut();
                let asked_about = when.map(|_| interrupt(why.clone()));
                let failure = call.judge(&|| {
                    (Failure::caused(true, true), asked_about.as_ref().and_then(overrule))
                });
                let event =
                    call.settle(&failure, true, &|text: &mut Text| text.push(&why.cause()), false);
                if let Next::Stop(_) = event.next {
                    return Ok(Err(asked_about.unwrap_or_else(|| interrupt(why))));
                }
                (None, failure, event)
            }
        };
        match result {
            Some(result) if matches!(event.next, Next::Stop(_)) => Ok(result),
            result => Err(Pause { result, event, describe, holds_connection: failure.is_response }),
        }
    }

    /// The second half.
    pub fn keep<T, E>(&mut self, pause: Pause<T, E>, store: ResultStore<T, E, K>) {
        let result =
            pause.result.filter(|_| !pause.holds_connection || store.holds == Holds::Everything);
        self.kept = result.and_then(|result| (store.keep)(result, pause.describe));
    }

    /// Ends the call with the error of its hook.
    pub(super) fn stop_for_hook<T, E>(&mut self, error: E) -> Result<T, E> {
        self.call.stop(Stop::Hook);
        Err(error)
    }

    /// The wait is over, one way or the other.
    pub(super) fn end_wait(&mut self) {
        if let Some(Kept(error, Some(describe))) = &self.kept {
            let text = self.call.redact(&|text| describe(error, text));
            self.call.state.seen.notes().last_failure = Some(text);
        }
        // The result may hold something that the next attempt needs, such as a permit.
        self.kept.take_if(|_| self.call.state.phase == Phase::Running);
    }
}
