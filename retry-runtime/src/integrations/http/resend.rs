//! What the middleware and the layer share: their options, and the call that these make of a request.

use super::request::Outgoing;
use crate::context;
use crate::context::writes::Claim;
use crate::drivers::call::Call;
use crate::drivers::options::{OwnedOverrides, Site, Source};
use crate::values::event::Unrepeatable;
use crate::values::origin::Origin;
use crate::values::policy::Policy;
use http::Method;
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

type Idempotent = dyn Fn(&Method, &str) -> bool + Send + Sync;

/// A policy with its options.
#[derive(Clone)]
pub(crate) struct Resender {
    options: Arc<OwnedOverrides>,
    pub idempotent: Option<Arc<Idempotent>>,
    pub sends_time_left: bool,
}

impl Resender {
    pub fn new(site: &'static Site, policy: Policy) -> Self {
        let options = Arc::new(OwnedOverrides::new(site, policy));
        Self { options, idempotent: None, sends_time_left: false }
    }

    pub fn options(&mut self) -> &mut OwnedOverrides {
        Arc::make_mut(&mut self.options)
    }

    /// The call for one request, which is only looked at if an option needs that.
    #[inline]
    pub fn into_call<'r>(mut self, request: impl Fn() -> Outgoing<'r>) -> Call<'static> {
        let is_idempotent = self.idempotent.as_ref().is_some_and(|is_idempotent| {
            let Outgoing { method, target, .. } = request();
            is_idempotent(method, target.split('?').next().unwrap_or_default())
        });
        let breaker = self.options.breaker.as_ref();
        if let Some(Cow::Owned(own)) =
            breaker.map(|all| all.of_server(Origin::of(request().server)))
        {
            self.options().breaker = Some(own);
        }
        let claim = if is_idempotent { Claim::ReasonedLayer } else { Claim::Layer };
        Call::new(Source::Owned(self.options)).with_claim(claim)
    }
}

impl fmt::Debug for Resender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("name", &self.options.borrowed().name)
            .field("policy", &self.options.policy)
            .finish_non_exhaustive()
    }
}

/// Ends the retries of a request that there is no copy of.
pub(crate) fn forbid_resend() {
    context::with_innermost(|frame| frame.ledger.forbid_repeat(Unrepeatable::UnclonableBody));
}

/// The builder methods of a layer whose field `0` is a `Resender`.
macro_rules! layer_options {
    () => {
        /// Shares a budget with others that call the same server. Without this it has its own.
        #[must_use]
        pub fn budget(mut self, budget: $crate::guards::Budget) -> Self {
            self.0.options().budget = budget;
            self
        }

        /// Names its calls in logs and metrics.
        #[must_use]
        pub fn name(mut self, name: impl Into<String>) -> Self {
            self.0.options().set_name(name.into());
            self
        }

        /// Says whether a POST or a PATCH is safe to repeat, by its method and its path without the query.
        #[must_use]
        pub fn idempotent(
            mut self,
            is_safe: impl Fn(&http::Method, &str) -> bool + Send + Sync + 'static,
        ) -> Self {
            self.0.idempotent = Some(std::sync::Arc::new(is_safe));
            self
        }

        /// Judges each error and each error status, with a `bool`, a `Verdict` or an `Option` of one.
        /// With `None` the built-in verdict stands. It never makes a write safe to repeat.
        #[must_use]
        pub fn when<V: $crate::values::opinions::Judgement>(
            mut self,
            judge: impl Fn(&$crate::values::failure::Failure) -> V + Send + Sync + 'static,
        ) -> Self {
            self.0.options().when =
                Some(std::sync::Arc::new(move |failure| judge(failure).verdict()));
            self
        }

        /// Sends a backup of a request that only reads, such as a GET, when it is slow.
        #[must_use]
        pub fn hedge(mut self) -> Self {
            self.0.options().hedger = Some(std::sync::Arc::new($crate::guards::Hedger::new(None)));
            self
        }

        /// Tells the server in `grpc-timeout` how long each attempt will wait for it.
        #[must_use]
        pub fn send_time_left(mut self) -> Self {
            self.0.sends_time_left = true;
            self
        }

        /// Runs before each wait.
        #[must_use]
        pub fn on_retry(
            mut self,
            hook: impl Fn(&$crate::values::event::Event) + Send + Sync + 'static,
        ) -> Self {
            self.0.options().on_retry = Some(std::sync::Arc::new(hook));
            self
        }

        /// Stops the requests to a server that keeps failing. The first server that it sees has this
        /// breaker, and each other one gets its own with the same settings.
        #[must_use]
        pub fn breaker(mut self, breaker: $crate::guards::Breaker) -> Self {
            self.0.options().breaker = Some(breaker);
            self
        }
    };
}
pub(crate) use layer_options;
