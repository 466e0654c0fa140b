//! What the middleware and the layer share: the attribute's loop, around one request.

use crate::drivers::call::Call;
use crate::drivers::options::{Overrides, Site, Source};
use crate::drivers::results::{ErrorJudge, ResultStore};
use crate::guards::{Breaker, Budget};
use crate::integrations::watch::{Reply, judge_responses};
use crate::telemetry::redact::Text;
use crate::values::classify::Classify;
use crate::values::failure::Failure;
use crate::values::interrupted::Interrupted;
use crate::values::policy::Policy;

/// A policy with its guards.
#[derive(Debug, Clone)]
pub(crate) struct Resender {
    pub policy: Policy,
    pub budget: Budget,
    pub breaker: Option<Breaker>,
}

/// The error of a layer.
pub(crate) trait LayerError: Send + Sized {
    fn judge(&self) -> Failure;
    fn describe(&self, text: &mut Text);
    fn interrupted(interrupted: Interrupted) -> Self;
}

/// One request, which can be sent again.
pub(crate) trait Resend {
    type Response: Reply + Classify;
    type Error: LayerError;

    fn send(&mut self) -> impl Future<Output = Result<Self::Response, Self::Error>> + Send;
}

impl Resender {
    pub fn new(policy: Policy) -> Self {
        Self { policy, budget: Budget::new(), breaker: None }
    }

    pub async fn run<R: Resend>(
        &self,
        site: &'static Site,
        request: &mut R,
    ) -> Result<R::Response, R::Error> {
        let Self { policy, budget, breaker } = self;
        let overrides = Overrides {
            site,
            policy: Some(policy),
            budget: Some(budget),
            breaker: breaker.as_ref(),
            name: None,
            key: None,
        };
        let (mut call, mut kept) = (Call::new(Source::Borrowed(&overrides)), None);
        loop {
            let (outcome, ..) = call.attempt(&mut kept, request.send(), |_| true, ()).await;
            let errors = ErrorJudge { built_in: R::Error::judge, when: None };
            let (describe, store) = (R::Error::describe, ResultStore::errors());
            if let Some(result) = call.finish(
                &mut kept,
                outcome,
                errors,
                judge_responses(),
                Some(&R::Error::interrupted),
                describe,
                store,
            ) {
                return result;
            }
        }
    }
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
