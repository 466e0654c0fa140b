//! `on_retry` and `on_give_up`, which run after the first half of `Call::finish`.

use super::call::Call;
use super::finish::{End, Pause};
use crate::context::{self, CallInfo};
use crate::engine::attempt_log::AttemptLog;
use crate::engine::ledger::Ledger;
use crate::platform::Timer;
use crate::values::event::{Event, Outcome, Stop};
use crate::values::policy::NEVER;
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

#[diagnostic::on_unimplemented(
    message = "`on_retry` must give `()` or `Result<(), {E}>`, not `{Self}`",
    label = "end it with `;`, or give an `Err` of the function's own error type to end the call",
    note = "only async code can have an async hook"
)]
pub trait HookResult<E> {
    fn into_result(self) -> Result<(), E>;
}

#[diagnostic::do_not_recommend]
impl<E> HookResult<E> for () {
    fn into_result(self) -> Result<(), E> {
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl<E> HookResult<E> for Result<(), E> {
    fn into_result(self) -> Self {
        self
    }
}

impl Call<'_> {
    /// A hook sees the attempt's number and the call's deadline, but is no part of any attempt.
    fn hook_frame(&self) -> (AttemptLog, Ledger, CallInfo) {
        let limit = self.options.settings().deadline.unwrap_or(NEVER);
        (
            AttemptLog::new(self.engine.attempts(), 0),
            Ledger::default(),
            CallInfo { limit, ..self.info() },
        )
    }

    /// Calls the hook, which may give a future.
    pub fn call_hook<'p, T, E, R>(
        &mut self,
        pause: &'p Pause<T, E>,
        hook: impl FnOnce(Option<&'p E>, &'p Event) -> R,
    ) -> R {
        let error = pause.result.as_ref().and_then(|result| result.as_ref().err());
        self.in_hook(|| hook(error, &pause.event))
    }

    /// Calls the `on_retry` that a layer keeps in its options, if there is one.
    pub(super) fn call_layers_hook(&self, event: &Event) {
        if let Some(hook) = self.options.owned().and_then(|owned| owned.on_retry.as_ref()) {
            self.in_hook(|| hook(event));
        }
    }

    fn in_hook<R>(&self, code: impl FnOnce() -> R) -> R {
        let (mut log, mut ledger, info) = self.hook_frame();
        let _entered = context::enter(&mut log, &mut ledger, info);
        code()
    }

    /// Runs a hook's future. The deadline and the wait's own checks follow if it is cut.
    pub async fn await_hook<E>(
        &mut self,
        hook: impl Future<Output: HookResult<E>>,
    ) -> Result<(), E> {
        let (mut log, mut ledger, info) = self.hook_frame();
        let (mut hook, mut timer) = (pin!(hook), pin!(Timer::default()));
        timer.as_mut().set_to(self.cut_at(info.limit));
        poll_fn(move |cx| {
            let _entered = context::enter(&mut log, &mut ledger, info);
            match hook.as_mut().poll(cx) {
                Poll::Ready(result) => Poll::Ready(result.into_result()),
                Poll::Pending => timer.as_mut().poll(cx).map(Ok),
            }
        })
        .await
    }

    /// Gives the call's result if the hook ends it.
    pub fn after_hook<T, E>(&mut self, result: impl HookResult<E>) -> Option<Result<T, E>> {
        let error = result.into_result().err()?;
        self.stop(Stop::Hook);
        Some(Err(error))
    }
}

impl<T, E> End<T, E> {
    /// The result, with the error that `hook` makes of one that could have got better.
    pub fn on_give_up(self, hook: impl FnOnce(E, &Event) -> E) -> Result<T, E> {
        match (self.result, self.event) {
            (Err(error), Some(event)) if event.outcome != Outcome::Permanent => {
                Err(hook(error, &event))
            }
            (result, _) => result,
        }
    }
}
