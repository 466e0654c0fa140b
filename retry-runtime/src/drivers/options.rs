//! What a call knows from its attribute.

use crate::context::key::IdempotencyKey;
use crate::engine::Config;
use crate::engine::ledger::KeyIn;
use crate::guards::{Breaker, Budget, Hedger};
use crate::telemetry::names::{self, Name};
use crate::values::event::Event;
use crate::values::failure::{Failure, Verdict};
use crate::values::policy::{Policy, Settings};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// The constant options of one function, and its own budget. Each function has one as a static.
pub struct Site {
    given_name: &'static str,
    /// The first body's type, and the name made from it.
    name: OnceLock<(&'static str, &'static Name)>,
    settings: Settings,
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
    /// Its calls are the small steps of one job, so one that succeeds at once is no event.
    pub const QUIET: u8 = 16;

    #[must_use]
    pub const fn new(name: &'static str, settings: Settings, traits: u8) -> Self {
        Self {
            given_name: name,
            name: OnceLock::new(),
            settings,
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

type When = dyn Fn(&Failure) -> Option<Verdict> + Send + Sync;
type OnRetry = dyn Fn(&Event) + Send + Sync;

/// The options of a retrier or a layer, which its calls share.
#[derive(Clone)]
pub struct OwnedOverrides {
    site: &'static Site,
    /// As it was given, and as events hold it once there has been one. Copies share it, since a
    /// layer makes one for each request to a server that has a breaker of its own.
    name: Option<Arc<(String, OnceLock<&'static Name>)>>,
    pub(crate) policy: Policy,
    pub(crate) budget: Budget,
    pub(crate) breaker: Option<Breaker>,
    pub(crate) hedger: Option<Arc<Hedger>>,
    pub(crate) when: Option<Arc<When>>,
    pub(crate) on_retry: Option<Arc<OnRetry>>,
}

impl OwnedOverrides {
    pub(crate) fn new(site: &'static Site, policy: Policy) -> Self {
        let budget = Budget::new();
        Self {
            site,
            name: None,
            policy,
            budget,
            breaker: None,
            hedger: None,
            when: None,
            on_retry: None,
        }
    }

    pub(crate) fn set_name(&mut self, name: String) {
        self.name = Some(Arc::new((name, OnceLock::new())));
    }

    #[inline]
    pub(crate) fn borrowed(&self) -> Overrides<'_> {
        Overrides {
            site: self.site,
            policy: Some(&self.policy),
            budget: Some(&self.budget),
            breaker: self.breaker.as_ref(),
            name: self.name.as_deref().map(|(text, _)| text.as_str()),
            key: None,
            hedger: self.hedger.as_deref(),
        }
    }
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
    pub fn owned(&self) -> Option<&Arc<OwnedOverrides>> {
        if let Source::Owned(owned) = &self.source { Some(owned) } else { None }
    }

    /// Whether a function of the user's is given its events.
    pub fn has_hook(&self) -> bool {
        self.site().has(Site::HOOK) || self.owned().is_some_and(|owned| owned.on_retry.is_some())
    }

    #[inline]
    pub fn settings(&self) -> &Settings {
        match &self.source {
            Source::Site(site) => &site.settings,
            Source::Borrowed(given) => {
                given.policy.map_or(&given.site.settings, |policy| &policy.0)
            }
            Source::Owned(owned) => &owned.policy.0,
        }
    }

    #[inline]
    fn overrides(&self) -> Overrides<'_> {
        match &self.source {
            Source::Site(site) => Overrides::of(site),
            Source::Borrowed(overrides) => **overrides,
            Source::Owned(owned) => owned.borrowed(),
        }
    }

    #[inline]
    pub fn config(&self) -> Config<'_> {
        let given = self.overrides();
        let site = given.site;
        Config {
            settings: self.settings(),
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
        if let Some((text, name)) = self.owned().and_then(|owned| owned.name.as_deref()) {
            return name.get_or_init(|| names::intern(text));
        }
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
