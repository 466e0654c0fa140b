//! The part of ending an attempt that knows the result's types, for async and blocking code alike.

use super::call::{Call, Phase};
use super::results::{Describe, ErrorJudge, Holds, Interrupt, Kept, ResultStore, ValueJudge};
use crate::telemetry::redact::Text;
use crate::values::event::Event;
use crate::values::failure::Failure;
use std::ops::ControlFlow::{self, Break, Continue};

/// A call that is about to wait.
pub struct Pause<T, E> {
    /// `None` if the attempt was cut.
    pub(super) result: Option<Result<T, E>>,
    pub(super) event: Event,
    describe: Describe<E>,
    holds_connection: bool,
}

/// A call that is over.
pub struct End<T, E> {
    pub result: Result<T, E>,
    /// Its last event, unless it has succeeded.
    pub(super) event: Option<Event>,
}

impl Call<'_> {
    /// Tells whether the call is over, and then leaves its result in `outcome`, since it may be large.
    #[inline(always)]
    #[expect(clippy::inline_always, reason = "it folds to one test, and the rest is shared")]
    #[expect(clippy::too_many_arguments, reason = "generated code picks each by type")]
    pub fn finish<T, E, K>(
        &mut self,
        kept: &mut Option<Kept<K>>,
        outcome: &mut Option<Result<T, E>>,
        errors: ErrorJudge<'_, E>,
        values: ValueJudge<'_, T>,
        interrupt: Interrupt<'_, E>,
        describe: Describe<E>,
        store: ResultStore<T, E, K>,
    ) -> bool {
        let is_success = matches!(outcome, Some(Ok(value)) if values.until.is_none() && !(values.is_error)(value));
        if is_success && self.succeed() {
            return true;
        }
        match self.decide(kept, outcome.take(), errors, values, interrupt, describe, store) {
            Break(end) => *outcome = Some(end.result),
            Continue(pause) => pause.keep(kept, store),
        }
        outcome.is_some()
    }

    /// The first half of `finish`, for a call that has a hook to run.
    #[inline(never)]
    #[expect(clippy::too_many_arguments, reason = "generated code picks each by type")]
    pub fn decide<T, E, K>(
        &mut self,
        kept: &mut Option<Kept<K>>,
        outcome: Option<Result<T, E>>,
        ErrorJudge { built_in, when }: ErrorJudge<'_, E>,
        ValueJudge { is_error, judge, until }: ValueJudge<'_, T>,
        interrupt: Interrupt<'_, E>,
        describe: Describe<E>,
        store: ResultStore<T, E, K>,
    ) -> ControlFlow<End<T, E>, Pause<T, E>> {
        let overrule = |error: &E| when.and_then(|when| when(error));
        let interrupt =
            |why| interrupt.expect("only a call that can make an error is interrupted")(why);
        let (failure, event) = match (&outcome, self.phase) {
            (Some(Ok(value)), _) => {
                let is_ready = until.is_none_or(|until| self.in_attempt(|| until(value)));
                if is_ready && !is_error(value) {
                    return match self.succeed_or_lose_reply() {
                        Some(event) => Continue(Pause {
                            result: None,
                            event,
                            describe,
                            holds_connection: false,
                        }),
                        None => {
                            Break(End { result: outcome.expect("it has a value"), event: None })
                        }
                    };
                }
                let failure = self.judge(&|| (judge(value), None));
                let event = self.settle(&failure, is_ready, &|text| text.push(&failure), false);
                (failure, event)
            }
            (Some(Err(error)), _) => {
                let failure = self.judge(&|| (built_in(error), overrule(error)));
                let has_later_text = store.holds == Holds::Errors && !failure.is_response;
                let event =
                    self.settle(&failure, true, &|text| describe(error, text), has_later_text);
                (failure, event)
            }
            (None, Phase::Refused(stop)) => {
                let (why, event) = self.stop(stop);
                let result = match kept.take() {
                    Some(kept) => (store.restore)(kept.0),
                    None => Err(interrupt(why)),
                };
                return Break(End { result, event: Some(event) });
            }
            (None, _) => {
                let why = self.cut();
                let asked_about = when.map(|_| interrupt(why.clone()));
                let verdict = || asked_about.as_ref().and_then(overrule);
                let failure = self.judge(&|| (Failure::caused(true, true), verdict()));
                let event = self.settle(&failure, true, &|text| text.push(&why.cause()), false);
                if event.stop().is_some() {
                    let error = asked_about.unwrap_or_else(|| interrupt(why));
                    return Break(End { result: Err(error), event: Some(event) });
                }
                (failure, event)
            }
        };
        match outcome {
            Some(result) if event.stop().is_some() => Break(End { result, event: Some(event) }),
            result => {
                Continue(Pause { result, event, describe, holds_connection: failure.is_response })
            }
        }
    }

    /// Gives the event of a reply that `testing::lose_replies` took, if a retry follows.
    fn succeed_or_lose_reply(&mut self) -> Option<Event> {
        if self.succeed() {
            return None;
        }
        self.has_lost_reply = true;
        let describe = |text: &mut Text| text.push(&"the reply was lost, as the test asked");
        let event = self.settle(&Failure::caused(true, false), true, &describe, false);
        event.wait().map(|_| event)
    }

    /// The wait is over, one way or the other.
    pub(super) fn end_wait<K>(&mut self, kept: &mut Option<Kept<K>>) {
        if let Some(Kept(error, Some(describe))) = kept {
            let text = self.redact(&|text| describe(error, text));
            self.engine.remember_failure(text);
        }
        // The result may hold something that the next attempt needs, such as a permit.
        if self.phase == Phase::Running {
            *kept = None;
        }
    }
}

impl<T, E> Pause<T, E> {
    /// The second half of `finish`. It keeps the result, in case the next attempt is refused.
    #[inline(never)]
    pub fn keep<K>(self, kept: &mut Option<Kept<K>>, store: ResultStore<T, E, K>) {
        if self.holds_connection && store.holds != Holds::Everything {
            return;
        }
        if let Some(result) = self.result {
            *kept = (store.keep)(result, self.describe);
        }
    }
}
