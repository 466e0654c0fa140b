//! What a call knows from its attribute.

use crate::ambient::clock::Clock;
use crate::ambient::stack::Claim;
use crate::engine::Terms;
use crate::guards::{Breaker, Budget};
use crate::telemetry::names::{self, Name};
use crate::values::key::IdempotencyKey;
use crate::values::policy::{Nanos, Policy, Settings};
use std::sync::OnceLock;

/// The constant options of one function, and its own budget. Each function has one as a static.
pub struct Site {
    given_name: &'static str,
    /// The first body's type, and the name made from it.
    name: OnceLock<(&'static str, &'static Name)>,
    settings: Settings,
    /// Worked out ahead, since every poll needs it.
    pub(super) first_limit: Nanos,
    pub(super) claim: Claim,
    traits: u8,
    budget: Budget,
}

/// The options that are evaluated for each call.
pub struct Overrides<'a> {
    pub policy: Option<&'a Policy>,
    pub budget: Option<&'a Budget>,
    pub breaker: Option<&'a Breaker>,
    pub name: Option<&'a str>,
    pub key: Option<&'a IdempotencyKey>,
}

impl Site {
    /// The traits that a function may have.
    pub const NO_BUDGET: u8 = 1;
    pub const BLOCKING: u8 = 2;
    pub const HOOK: u8 = 4;
    /// Its `idempotent` gives a reason.
    pub const REASON: u8 = 8;
    /// It is a middleware or a layer, which has no claim of its own.
    pub const LAYER: u8 = 16;

    #[must_use]
    pub const fn new(name: &'static str, settings: Settings, traits: u8) -> Self {
        let claim = match (traits & Self::LAYER, traits & Self::REASON) {
            (0, 0) => Claim::Plain,
            (0, _) => Claim::Reasoned,
            _ => Claim::None,
        };
        Self {
            claim,
            given_name: name,
            name: OnceLock::new(),
            settings,
            first_limit: settings.first_limit(),
            traits,
            budget: Budget::new(),
        }
    }

    #[inline]
    pub(super) fn has(&self, wanted: u8) -> bool {
        self.traits & wanted != 0
    }

    #[inline]
    pub(super) fn clock(&self) -> Clock {
        if self.has(Self::BLOCKING) { Clock::System } else { Clock::Tokio }
    }
}

/// All the options of one call.
pub(super) struct Options<'a> {
    pub site: &'static Site,
    pub overrides: Option<&'a Overrides<'a>>,
    /// Unlike a macro, the type of the body knows its `impl`.
    pub body_type: fn() -> &'static str,
}

impl Options<'_> {
    #[inline]
    pub fn terms(&self) -> Terms<'_> {
        let Self { site, overrides, .. } = *self;
        let policy = overrides.and_then(|given| given.policy);
        let budget = overrides.and_then(|given| given.budget);
        Terms {
            settings: policy.map_or(&site.settings, |policy| &policy.0),
            budget: (!site.has(Site::NO_BUDGET)).then(|| budget.unwrap_or(&site.budget)),
            breaker: overrides.and_then(|given| given.breaker),
        }
    }

    #[inline]
    pub fn key(&self) -> Option<&IdempotencyKey> {
        self.overrides?.key
    }

    pub fn name(&self) -> &'static Name {
        if let Some(name) = self.overrides.and_then(|given| given.name) {
            return names::intern(name);
        }
        let (given, body_type) = (self.site.given_name, (self.body_type)());
        let text = || if given.is_empty() { names::function_path(body_type) } else { given.into() };
        match *self.site.name.get_or_init(|| (body_type, Name::leak(text()))) {
            (first, name) if !given.is_empty() || first == body_type => name,
            // A generic function, or a trait's default method, has one site for all its types.
            _ => names::intern(&text()),
        }
    }
}
