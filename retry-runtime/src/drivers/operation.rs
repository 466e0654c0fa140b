//! The attribute's loop, for the operations that this crate retries itself.

use super::call::Call;
use super::options::{Overrides, Source};
use super::results::{ErrorJudge, ResultStore, ValueJudge};
use crate::telemetry::redact::Text;
use crate::values::failure::Failure;
use crate::values::interrupted::Interrupted;

/// Something that can be tried again.
pub(crate) trait Operation {
    type Value;
    type Error: OperationError;

    fn attempt(&mut self) -> impl Future<Output = Result<Self::Value, Self::Error>> + Send;
    fn values<'a>() -> ValueJudge<'a, Self::Value>;
}

pub(crate) trait OperationError: Send + Sized {
    fn judge(&self) -> Failure;
    fn describe(&self, text: &mut Text);
    fn interrupted(interrupted: Interrupted) -> Self;
}

pub(crate) async fn retry<O: Operation>(
    overrides: &Overrides<'_>,
    operation: &mut O,
) -> Result<O::Value, O::Error> {
    let (mut call, mut kept) = (Call::new(Source::Borrowed(overrides)), None);
    loop {
        let (outcome, ..) = call.attempt(&mut kept, operation.attempt(), |_| true, ()).await;
        let errors = ErrorJudge { built_in: O::Error::judge, when: None };
        let (interrupt, describe) = (&O::Error::interrupted, O::Error::describe);
        let store = ResultStore::errors();
        if let Some(result) =
            call.finish(&mut kept, outcome, errors, O::values(), Some(interrupt), describe, store)
        {
            return result;
        }
    }
}
