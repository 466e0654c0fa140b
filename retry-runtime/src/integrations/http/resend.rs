//! What the middleware and the layer share: the attribute's loop, around one request.

use super::request::{Outgoing, is_safe, target_of};
use crate::context;
use crate::drivers::operation::{self, Hooks, Operation};
use crate::drivers::options::{Overrides, Site};
use crate::guards::{Breaker, Budget, Hedger};
use crate::values::event::Unrepeatable;
use crate::values::failure::Origin;
use crate::values::policy::{Policy, Settings};
use http::Method;
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

type Idempotent = dyn Fn(&Method, &str) -> bool + Send + Sync;

/// A policy with its options.
#[derive(Clone)]
pub(crate) struct Resender {
    policy: Policy,
    pub budget: Budget,
    pub breaker: Option<Breaker>,
    pub name: Option<Arc<str>>,
    pub idempotent: Option<Arc<Idempotent>>,
    pub hooks: Hooks,
    pub hedger: Option<Arc<Hedger>>,
    pub sends_time_left: bool,
}

/// The constant options of one kind of layer: by whether it has a hook, and then by whether
/// `idempotent` holds for the request.
pub(crate) struct Sites([[Site; 2]; 2]);

impl Sites {
    pub const fn new(name: &'static str) -> Self {
        const fn pair(name: &'static str, traits: u8) -> [Site; 2] {
            let reasoned = traits | Site::REASON;
            [
                Site::new(name, Settings::DEFAULT, traits),
                Site::new(name, Settings::DEFAULT, reasoned),
            ]
        }
        Self([pair(name, Site::LAYER), pair(name, Site::LAYER | Site::HOOK)])
    }
}

/// The options that hold for one request.
pub(crate) struct Resend<'a> {
    resender: &'a Resender,
    site: &'static Site,
    breaker: Option<Cow<'a, Breaker>>,
    hedger: Option<&'a Hedger>,
}

impl Resender {
    pub fn new(policy: Policy) -> Self {
        let (budget, hooks) = (Budget::new(), Hooks::default());
        Self {
            policy,
            budget,
            breaker: None,
            name: None,
            idempotent: None,
            hooks,
            hedger: None,
            sends_time_left: false,
        }
    }

    pub fn of(&self, sites: &'static Sites, request: Outgoing<'_>) -> Resend<'_> {
        let path = || target_of(request.url).split('?').next().unwrap_or_default();
        let is_idempotent = self.idempotent.as_ref().is_some_and(|is| is(request.method, path()));
        let site = &sites.0[usize::from(self.hooks.on_retry.is_some())][usize::from(is_idempotent)];
        let breaker = self.breaker.as_ref().map(|all| all.of_server(Origin::of(request.server)));
        let hedger = self.hedger.as_deref().filter(|_| is_safe(request.method));
        Resend { resender: self, site, breaker, hedger }
    }
}

impl Resend<'_> {
    pub async fn run<O: Operation>(&self, request: &mut O) -> Result<O::Value, O::Error> {
        let Resender { policy, budget, name, hooks, .. } = self.resender;
        let overrides = Overrides {
            policy: Some(policy),
            budget: Some(budget),
            breaker: self.breaker.as_deref(),
            name: name.as_deref(),
            hedger: self.hedger,
            ..Overrides::of(self.site)
        };
        operation::retry(&overrides, hooks, request).await
    }
}

impl fmt::Debug for Resender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("name", &self.name)
            .field("policy", &self.policy)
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
            self.0.budget = budget;
            self
        }

        /// Names its calls in logs and metrics.
        #[must_use]
        pub fn name(mut self, name: impl Into<String>) -> Self {
            self.0.name = Some(name.into().into());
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
            self.0.hooks.when = Some(std::sync::Arc::new(move |failure| judge(failure).verdict()));
            self
        }

        /// Sends a backup of a request that only reads, such as a GET, when it is slow.
        #[must_use]
        pub fn hedge(mut self) -> Self {
            self.0.hedger = Some(std::sync::Arc::new($crate::guards::Hedger::new(None)));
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
            self.0.hooks.on_retry = Some(std::sync::Arc::new(hook));
            self
        }

        /// Stops the requests to a server that keeps failing. The first server that it sees has this
        /// breaker, and each other one gets its own with the same settings.
        #[must_use]
        pub fn breaker(mut self, breaker: $crate::guards::Breaker) -> Self {
            self.0.breaker = Some(breaker);
            self
        }
    };
}
pub(crate) use layer_options;
