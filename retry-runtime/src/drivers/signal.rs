//! `stop_on`.

use std::pin::Pin;
use std::task::Context;

/// The future of `stop_on`, or `()` without one.
pub trait Signal {
    /// Sets `is_ready` once it is, and is not polled after that.
    fn watch(&mut self, is_ready: &mut bool, cx: &mut Context<'_>);
}

impl Signal for () {
    #[inline]
    fn watch(&mut self, _: &mut bool, _: &mut Context<'_>) {}
}

impl<F: Future> Signal for Pin<&mut F> {
    fn watch(&mut self, is_ready: &mut bool, cx: &mut Context<'_>) {
        *is_ready = *is_ready || self.as_mut().poll(cx).is_ready();
    }
}
