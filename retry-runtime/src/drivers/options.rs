//! What a call knows from its attribute.

use crate::context::key::IdempotencyKey;
use crate::context::writes::Claim;
use crate::engine::Config;
use crate::engine::ledger::KeyIn;
use crate::guards::{Breaker, Budget, Hedger};
use crate::telemetry::names::{self, Name};
use crate::values::policy::{Nanos, Policy, Settings};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// The constant options of one function, and its own budget. Each function has one as a static.
pub struct Site {
    given_name: &'static str,
    /// The first body's type, and the name made from it.
    name: OnceLock<(&'static str, &'static Name)>,
    settings: Settings,
    /// Worked out ahead, since every poll needs it.
    first_limit: Nanos,
    claim: Claim,
    pub(super) key_in: &'static [KeyIn],
    /// Whether the log has been told that it sends a write without its key.
    has_warned: AtomicBool,
    traits: u8,
    budget: Budget,
}

/// The options that are evaluated for each call.
#[derive(Clone, Copy)]
pub struct Overrides<'a> {
    pub site: &'static Site,
    pub policy: Option<&'a Policy>,
    pub budget: Option<&'a Budget>,
    pub breaker: Option<&'a Breaker>,
    pub name: Option<&'a str>,
    pub key: Option<&'a IdempotencyKey>,
    pub hedger: Option<&'a Hedger>,
}

impl Overrides<'_> {
    #[inline]
    pub(crate) fn of(site: &'static Site) -> Self {
        Self {
            site,
            policy: None,
            budget: None,
            breaker: None,
            name: None,
            key: None,
            hedger: None,
        }
    }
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
    /// Its calls are the small steps of one job, so one that succeeds at once is no event.
    pub const QUIET: u8 = 32;

    #[must_use]
    pub const fn new(name: &'static str, settings: Settings, traits: u8) -> Self {
        let claim = match (traits & Self::LAYER, traits & Self::REASON) {
            (0, 0) => Claim::Plain,
            (0, _) => Claim::Reasoned,
            (_, 0) => Claim::Layer,
            _ => Claim::ReasonedLayer,
        };
        Self {
            claim,
            given_name: name,
            name: OnceLock::new(),
            settings,
            first_limit: settings.first_limit(),
            key_in: &[],
            has_warned: AtomicBool::new(false),
            traits,
            budget: Budget::new(),
        }
    }

    #[must_use]
    pub const fn with_key_in(mut self, places: &'static [KeyIn]) -> Self {
        self.key_in = places;
        self
    }

    /// True only the first time.
    pub(super) fn must_warn(&self) -> bool {
        !self.has_warned.swap(true, Relaxed)
    }

    #[inline]
    pub(super) fn has(&self, wanted: u8) -> bool {
        self.traits & wanted != 0
    }
}

/// The same for a call that outlives whoever began it.
#[derive(Clone)]
pub struct OwnedOverrides {
    pub site: &'static Site,
    pub name: String,
    pub policy: Policy,
    pub budget: Budget,
    pub breaker: Option<Breaker>,
}

/// Where a call finds its options.
pub enum Source<'a> {
    Site(&'static Site),
    Borrowed(&'a Overrides<'a>),
    Owned(Arc<OwnedOverrides>),
}

/// All the options of one call.
pub(super) struct Options<'a> {
    source: Source<'a>,
    /// Unlike a macro, the type of the body knows its `impl`.
    pub body_type: fn() -> &'static str,
}

impl<'a> Options<'a> {
    #[inline]
    pub fn new(source: Source<'a>) -> Self {
        Self { source, body_type: || "" }
    }

    #[inline]
    pub fn site(&self) -> &'static Site {
        self.overrides().site
    }

    #[inline]
    pub fn are_constant(&self) -> bool {
        matches!(self.source, Source::Site(_))
    }

    /// What every poll needs: the limit of a first attempt, and the claim.
    #[inline]
    pub fn first_limit_and_claim(&self) -> (Nanos, Claim) {
        #[inline(never)]
        fn overridden(options: &Options<'_>) -> (Nanos, Claim) {
            (options.config().settings.first_limit(), options.site().claim)
        }
        match self.source {
            Source::Site(site) => (site.first_limit, site.claim),
            _ => overridden(self),
        }
    }

    #[inline]
    fn overrides(&self) -> Overrides<'_> {
        match &self.source {
            Source::Site(site) => Overrides::of(site),
            Source::Borrowed(overrides) => **overrides,
            Source::Owned(owned) => Overrides {
                site: owned.site,
                policy: Some(&owned.policy),
                budget: Some(&owned.budget),
                breaker: owned.breaker.as_ref(),
                name: Some(&owned.name),
                key: None,
                hedger: None,
            },
        }
    }

    #[inline]
    pub fn config(&self) -> Config<'_> {
        let given = self.overrides();
        let site = given.site;
        Config {
            settings: given.policy.map_or(&site.settings, |policy| &policy.0),
            budget: (!site.has(Site::NO_BUDGET)).then(|| given.budget.unwrap_or(&site.budget)),
            breaker: given.breaker,
        }
    }

    #[inline]
    pub fn key(&self) -> Option<&IdempotencyKey> {
        self.overrides().key
    }

    pub fn hedger(&self) -> Option<&Hedger> {
        self.overrides().hedger
    }

    pub fn name(&self) -> &'static Name {
        if let Some(name) = self.overrides().name {
            return names::intern(name);
        }
        let (given, body_type) = (self.site().given_name, (self.body_type)());
        let text = || if given.is_empty() { names::function_path(body_type) } else { given.into() };
        match *self.site().name.get_or_init(|| (body_type, Name::leak(text()))) {
            (first, name) if !given.is_empty() || first == body_type => name,
            // A generic function, or a trait's default method, has one site for all its types.
            _ => names::intern(&text()),
        }
    }
}
