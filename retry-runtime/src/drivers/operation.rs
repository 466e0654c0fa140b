//! The attribute's loop, for the operations that this crate retries itself.

use super::call::Call;
use super::hedge::race;
use super::options::{Overrides, Source};
use super::results::{ErrorJudge, Holds, Kept, ResultStore, ValueJudge};
use crate::telemetry::redact::Text;
use crate::values::event::Event;
use crate::values::failure::{Failure, Verdict};
use crate::values::interrupted::Interrupted;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

/// Something that can be tried again.
pub(crate) trait Operation: Sized {
    type Value;
    type Error: OperationError;

    fn attempt(&mut self) -> impl Future<Output = Result<Self::Value, Self::Error>>;
    fn values<'a>() -> ValueJudge<'a, Self::Value>;

    /// A copy that can run beside others, if there can be one.
    fn fork(&mut self) -> Option<Self> {
        None
    }
}

pub(crate) trait OperationError: Sized {
    fn judge(&self) -> Failure;
    fn describe(&self, text: &mut Text);
    fn interrupted(interrupted: Interrupted) -> Self;
}

pub(crate) type When = dyn Fn(&Failure) -> Option<Verdict> + Send + Sync;
pub(crate) type OnRetry = dyn Fn(&Event) + Send + Sync;

/// The user's own functions.
#[derive(Clone, Default)]
pub(crate) struct Hooks {
    pub when: Option<Arc<When>>,
    pub on_retry: Option<Arc<OnRetry>>,
}

/// A response with an error status is an error here, so that `when` is asked about it too.
enum Failed<O: Operation> {
    Value(O::Value),
    Error(O::Error),
}

impl<O: Operation> Failed<O> {
    fn sort(result: Result<O::Value, O::Error>) -> Result<O::Value, Self> {
        match result {
            Ok(value) if (O::values().is_error)(&value) => Err(Self::Value(value)),
            result => result.map_err(Self::Error),
        }
    }

    fn judge(&self) -> Failure {
        match self {
            Self::Value(value) => (O::values().judge)(value),
            Self::Error(error) => error.judge(),
        }
    }

    fn describe(&self, text: &mut Text) {
        match self {
            Self::Value(_) => text.push(&self.judge()),
            Self::Error(error) => error.describe(text),
        }
    }
}

async fn run<O: Operation>(mut fork: O) -> Result<O::Value, O::Error> {
    fork.attempt().await
}

pub(crate) async fn retry<O: Operation>(
    overrides: &Overrides<'_>,
    hooks: &Hooks,
    operation: &mut O,
) -> Result<O::Value, O::Error> {
    let (mut call, mut kept) = (Call::new(Source::Borrowed(overrides)), None);
    loop {
        let (outcome, ..) = if let Some(first) = overrides.hedger.and_then(|_| operation.fork()) {
            let backup = || operation.fork().map(run);
            // Boxed, so that a call without `hedge` is no larger for it.
            let race = Box::pin(race(overrides, run(first), backup, O::values().is_error));
            call.attempt(&mut kept, race, |_| true, ()).await
        } else {
            call.attempt(&mut kept, operation.attempt(), |_| true, ()).await
        };
        let when = hooks.when.as_ref().map(|when| |failed: &Failed<O>| when(&failed.judge()));
        let errors =
            ErrorJudge { built_in: Failed::judge, when: when.as_ref().map(|when| when as _) };
        let interrupt = &|interrupted| Failed::Error(O::Error::interrupted(interrupted));
        let store = ResultStore {
            holds: Holds::Errors,
            keep: |result, _| match result {
                Err(Failed::Error(error)) => Some(Kept(error, Some(O::Error::describe))),
                _ => None,
            },
            restore: |error| Err(Failed::Error(error)),
        };
        let (outcome, values) = (outcome.map(Failed::sort), ValueJudge::any());
        match call.decide(
            &mut kept,
            outcome,
            errors,
            values,
            Some(interrupt),
            Failed::describe,
            store,
        ) {
            Break(end) => {
                return match end.result {
                    Ok(value) | Err(Failed::Value(value)) => Ok(value),
                    Err(Failed::Error(error)) => Err(error),
                };
            }
            Continue(pause) => {
                if let Some(on_retry) = &hooks.on_retry {
                    call.call_hook(&pause, |_, event| on_retry(event));
                }
                pause.keep(&mut kept, store);
            }
        }
    }
}
