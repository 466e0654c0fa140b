//! What the middleware and the layer share: the attribute's loop, around one request.

use crate::context;
use crate::drivers::operation::{self, Operation};
use crate::drivers::options::{Overrides, Site};
use crate::guards::{Breaker, Budget};
use crate::values::event::Unrepeatable;
use crate::values::policy::Policy;

/// A policy with its guards.
#[derive(Debug, Clone)]
pub(crate) struct Resender {
    pub policy: Policy,
    pub budget: Budget,
    pub breaker: Option<Breaker>,
}

impl Resender {
    pub fn new(policy: Policy) -> Self {
        Self { policy, budget: Budget::new(), breaker: None }
    }

    pub async fn run<O: Operation>(
        &self,
        site: &'static Site,
        request: &mut O,
    ) -> Result<O::Value, O::Error> {
        let Self { policy, budget, breaker } = self;
        let overrides = Overrides {
            policy: Some(policy),
            budget: Some(budget),
            breaker: breaker.as_ref(),
            ..Overrides::of(site)
        };
        operation::retry(&overrides, request).await
    }
}

/// Ends the retries of a request that there is no copy of.
pub(crate) fn forbid_resend() {
    context::with_innermost(|frame| frame.ledger.forbid_repeat(Unrepeatable::UnclonableBody));
}

/// The builder methods of a layer whose field `0` is a `Resender`.
macro_rules! guard_options {
    () => {
        /// Shares a budget with others that call the same server. Without this it has its own.
        #[must_use]
        pub fn budget(mut self, budget: $crate::guards::Budget) -> Self {
            self.0.budget = budget;
            self
        }

        /// Passes every request through this breaker.
        #[must_use]
        pub fn breaker(mut self, breaker: $crate::guards::Breaker) -> Self {
            self.0.breaker = Some(breaker);
            self
        }
    };
}
pub(crate) use guard_options;
