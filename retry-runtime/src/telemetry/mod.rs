//! Where events go: to the logs, to metrics, and to the caller.

pub(crate) mod logs;
#[cfg(feature = "metrics")]
mod metrics;
pub(crate) mod names;
pub(crate) mod redact;
pub(crate) mod report;

use crate::context::scope;
use crate::values::event::Event;
use crate::values::lock;

#[inline]
pub(crate) fn is_reporting() -> bool {
    scope::read(|scope| !scope.reports.is_empty())
}

/// Whether the logs or the metrics want the event of a first attempt that succeeds.
#[inline]
pub(crate) fn records_first_success() -> bool {
    cfg!(feature = "metrics") || logs::shows_first_success()
}

/// Whether anyone reads a failure's text.
pub(crate) fn wants_text() -> bool {
    logs::shows_failures() || is_reporting()
}

#[cfg_attr(not(feature = "metrics"), expect(unused_variables, reason = "it holds the series"))]
pub(crate) fn publish(event: &Event, name: impl FnOnce() -> &'static names::Name) {
    logs::write(event);
    #[cfg(feature = "metrics")]
    metrics::record(event, &name().series);
    scope::read(|scope| {
        scope.reports.iter().for_each(|record| lock(record).events.push(event.clone()));
    });
}

pub(crate) fn backup(function: &'static str, has_won: bool) {
    logs::backup(function, has_won);
    #[cfg(feature = "metrics")]
    metrics::backup(function, has_won);
    scope::read(|scope| scope.reports.iter().for_each(|record| lock(record).backups.push(has_won)));
}
