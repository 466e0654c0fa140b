//! The nearest possible policy to an impossible one.

use crate::settings::{
    Backoff, DEFAULT_DEADLINE, DEFAULT_FACTOR, Field, Jitter, LONGEST, Settings, Statuses,
    UNLIMITED,
};
use crate::text::{DurationError, parse_span, status_items};

impl Settings {
    /// Sets the nearest value to one that `set` refuses. If there is none, the field stays as it is.
    pub fn set_nearest(&mut self, field: Field, text: &str) {
        let text = text.trim();
        let number = |least, most| text.parse::<f64>().ok().map(|number| number.clamp(least, most));
        let span = |least| match parse_span(text) {
            Ok(nanos) => Some(nanos.max(least)),
            Err(DurationError::Negative) => Some(least),
            Err(DurationError::TooLong) => Some(LONGEST),
            Err(_) => None,
        };
        let nearest = match field {
            Field::Max => number(0.0, (UNLIMITED - 1).into()).map(|max| max.round().to_string()),
            Field::Factor | Field::TimeoutGrowth => {
                number(1.0, f64::MAX).map(|factor| factor.to_string())
            }
            Field::Base | Field::Cap => span(1).map(|nanos| format!("{nanos}ns")),
            // A limit of zero is refused again, since in most settings it means that none is set.
            Field::Jitter | Field::Deadline | Field::Timeout => {
                span(0).map(|nanos| format!("{nanos}ns"))
            }
            Field::Statuses => {
                let statuses = status_items(text).filter_map(Result::ok);
                let statuses = statuses.fold(Statuses::NONE, Statuses::with).list();
                (!statuses.is_empty()).then(|| format!("{statuses:?}"))
            }
            Field::Backoff => None,
        };
        let _ = nearest.map(|nearest| self.set(field, &nearest));
    }

    /// Settings that break no rule. A limit that was stated holds, and a default one gives way.
    #[must_use]
    pub fn reconciled(mut self, cap_is_stated: bool) -> Self {
        if !cap_is_stated {
            self.cap = self.cap.max(self.base);
        }
        self.base = self.base.min(self.cap);
        if let Jitter::Added(added) = &mut self.jitter {
            *added = std::time::Duration::from_nanos(self.cap).min(*added);
        }
        if (self.backoff, self.jitter) == (Backoff::None, Jitter::Decorrelated) {
            self.jitter = Jitter::None;
        }
        if !self.uses_factor() {
            self.factor = DEFAULT_FACTOR;
        }
        if self.timeout.is_none() {
            self.timeout_growth = 1.0;
        }
        if !self.deadline_is_stated && self.is_broken() {
            let attempts = self.timeout.unwrap_or(0).saturating_mul(u64::from(self.max) + 1);
            let end = self.total_wait().saturating_add(attempts).saturating_add(DEFAULT_DEADLINE);
            self.deadline = (self.max != UNLIMITED).then_some(end.min(LONGEST));
            self.deadline_is_stated = true;
        }
        if let (Some(timeout), Some(deadline)) = (&mut self.timeout, self.deadline) {
            *timeout = deadline.min(*timeout);
        }
        // All that can be left is a deadline that ends before the first wait does.
        if self.is_broken() {
            self.max = 0;
        }
        self
    }

    fn is_broken(&self) -> bool {
        self.broken_rules().iter().any(Option::is_some)
    }
}
