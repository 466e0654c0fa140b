//! The attribute's loop, for the operations that this crate retries itself.

use super::call::Call;
use super::hedge::race;
use super::results::{ErrorJudge, Kept, ResultStore, ValueJudge, returned};
use crate::telemetry::redact::Text;
use crate::values::failure::Failure;
use crate::values::interrupted::Interrupted;
use std::pin::Pin;
use std::sync::Arc;

/// Something that can be tried again.
pub(crate) trait Operation: Sized {
    type Value;
    type Error: OperationError;

    fn attempt(&mut self) -> impl Future<Output = Outcome<Self>>;
    fn values<'a>() -> ValueJudge<'a, Self::Value>;

    /// A copy that can run beside others, if there can be one.
    fn fork(&mut self) -> Option<Self> {
        None
    }
}

type Outcome<O> = Result<<O as Operation>::Value, <O as Operation>::Error>;

pub(crate) trait OperationError: Sized {
    fn judge(&self) -> Failure;
    fn describe(&self, text: &mut Text);
    fn interrupted(interrupted: Interrupted) -> Self;
}

impl Call<'_> {
    /// An attempt that is a race of forks, if the call's options ask for it and the operation allows it.
    ///
    /// It is boxed, so that a call without `hedge` is no larger for it.
    #[inline]
    pub(crate) fn race<O: Operation>(
        &self,
        operation: &mut O,
    ) -> Option<Pin<Box<impl Future<Output = Outcome<O>> + use<O>>>> {
        let options = Arc::clone(self.options.owned().filter(|options| options.hedger.is_some())?);
        let (first, mut spare) = (operation.fork()?, operation.fork()?);
        Some(Box::pin(async move {
            let run = |mut fork: O| async move { fork.attempt().await };
            race(&options.borrowed(), run(first), || spare.fork().map(run), O::values().is_error)
                .await
        }))
    }

    pub(crate) async fn retry<O: Operation>(&mut self, operation: &mut O) -> Outcome<O> {
        let mut kept = None;
        loop {
            let (mut outcome, ..) = match self.race(operation) {
                Some(race) => self.attempt(&mut kept, race, |_| true, ()).await,
                None => self.attempt(&mut kept, operation.attempt(), |_| true, ()).await,
            };
            if self.conclude::<O>(&mut kept, &mut outcome) {
                return returned(outcome);
            }
        }
    }

    /// `finish`, with what the operation's types give.
    #[inline]
    pub(crate) fn conclude<O: Operation>(
        &mut self,
        kept: &mut Option<Kept<O::Error>>,
        outcome: &mut Option<Outcome<O>>,
    ) -> bool {
        let errors = ErrorJudge { built_in: O::Error::judge, when: None };
        let (interrupt, describe) = (Some(&O::Error::interrupted as _), O::Error::describe);
        self.finish(kept, outcome, errors, O::values(), interrupt, describe, ResultStore::errors())
    }
}
