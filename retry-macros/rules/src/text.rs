//! A policy's values as text: reading what people write, and writing it back.

use crate::settings::{Backoff, Field, Jitter, LONGEST, Nanos, Settings, Statuses, UNLIMITED};
use crate::{Rule, nanos};
use std::time::Duration;

const BACKOFFS: [(&str, Backoff); 4] = [
    ("exponential", Backoff::Exponential),
    ("linear", Backoff::Linear),
    ("fixed", Backoff::Fixed),
    ("none", Backoff::None),
];

const JITTERS: [(&str, Jitter); 4] = [
    ("equal", Jitter::Equal),
    ("full", Jitter::Full),
    ("decorrelated", Jitter::Decorrelated),
    ("none", Jitter::None),
];

/// The longest value that is read. All 200 statuses fit.
const LONGEST_VALUE: usize = 2000;

impl Settings {
    /// Reads one value. The error is a whole message that names the field.
    pub fn set(&mut self, field: Field, text: &str) -> Result<(), String> {
        self.read(field, text.trim()).map_err(|problem| format!("`{}` {problem}", field.name()))
    }

    fn read(&mut self, field: Field, text: &str) -> Result<(), String> {
        if text.len() > LONGEST_VALUE {
            return Err(format!("is longer than {LONGEST_VALUE} bytes"));
        }
        match field {
            Field::Max => self.max = read_max(text)?,
            Field::Base => self.base = read_positive(text)?,
            Field::Cap => self.cap = read_positive(text)?,
            Field::Backoff => {
                self.backoff = named(&BACKOFFS, text).ok_or_else(|| {
                    format!("must be `exponential`, `linear`, `fixed` or `none`, not {text:?}")
                })?;
            }
            Field::Jitter => self.jitter = read_jitter(text)?,
            Field::Deadline => {
                self.deadline = read_limit(text)?;
                self.deadline_is_stated = true;
            }
            Field::Timeout => self.timeout = read_limit(text)?,
            Field::Factor => self.factor = read_factor(text)?,
            Field::TimeoutGrowth => self.timeout_growth = read_factor(text)?,
            Field::Statuses => self.statuses = read_statuses(text)?,
        }
        Ok(())
    }

    /// One value, in the form that `set` reads.
    pub fn show(&self, field: Field) -> String {
        let span = |nanos| humantime::format_duration(Duration::from_nanos(nanos)).to_string();
        let limit = |limit: Option<Nanos>| limit.map_or_else(|| "none".to_owned(), span);
        match field {
            Field::Max if self.max == UNLIMITED => "unlimited".to_owned(),
            Field::Max => self.max.to_string(),
            Field::Base => span(self.base),
            Field::Cap => span(self.cap),
            Field::Backoff => name_of(&BACKOFFS, &self.backoff),
            Field::Jitter => match self.jitter {
                Jitter::Added(added) => humantime::format_duration(added).to_string(),
                named => name_of(&JITTERS, &named),
            },
            Field::Deadline => limit(self.deadline),
            Field::Timeout => limit(self.timeout),
            Field::Factor => self.factor.to_string(),
            Field::TimeoutGrowth => self.timeout_growth.to_string(),
            Field::Statuses => format!("{:?}", self.statuses.list()),
        }
    }

    /// A broken rule's message, with the values that break it, since some may be defaults.
    pub fn explain(&self, rule: Rule) -> String {
        let show = |&field: &Field| format!("{} = {}", field.name(), self.show(field));
        let values: Vec<_> = rule.fields.iter().map(show).collect();
        format!("{} (here {})", rule.message, values.join(", "))
    }
}

impl Statuses {
    pub fn contains(self, status: u16) -> bool {
        (400..600).contains(&status) && self.with(status) == self
    }

    pub fn list(self) -> Vec<u16> {
        (400..600).filter(|&status| self.contains(status)).collect()
    }
}

impl Field {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|field| field.name() == name)
    }

    /// A value to show in an error.
    pub fn example(self) -> &'static str {
        match self {
            Self::Max => "4",
            Self::Base => "\"500ms\"",
            Self::Cap | Self::Deadline | Self::Timeout => "\"30s\"",
            Self::Backoff => "linear",
            Self::Jitter => "full",
            Self::Factor | Self::TimeoutGrowth => "1.5",
            Self::Statuses => "[429, 503]",
        }
    }
}

/// The option that another library's name for it stands for.
pub fn synonym(name: &str) -> Option<&'static str> {
    Some(match name {
        "retries" | "max_retries" | "attempts" | "max_attempts" | "times" | "max_times"
        | "tries" => "max",
        "delay" | "wait" | "interval" | "min_delay" | "base_delay" | "initial_delay" => "base",
        "max_delay" | "max_wait" | "max_backoff" | "max_interval" => "cap",
        "multiplier" | "exponent" | "growth" | "backoff_factor" => "factor",
        "total_timeout" | "max_elapsed" | "max_elapsed_time" => "deadline",
        _ => return None,
    })
}

/// The message for a name that is not an option.
pub fn unknown_option(name: &str, meant: Option<&str>, known: &[&str]) -> String {
    let name: String = name.escape_debug().take(60).collect();
    match meant {
        Some("max") => format!(
            "unknown option `{name}`; did you mean `max`? It counts retries, so `max = 4` makes up \
             to 5 attempts"
        ),
        Some(meant) => format!("unknown option `{name}`; did you mean `{meant}`?"),
        None => format!("unknown option `{name}`; the options are {}", known.join(", ")),
    }
}

fn named<T: Copy>(names: &[(&str, T)], text: &str) -> Option<T> {
    names.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|&(_, value)| value)
}

fn name_of<T: PartialEq>(names: &[(&str, T)], value: &T) -> String {
    names.iter().filter(|(_, named)| named == value).map(|&(name, _)| name).collect()
}

fn read_max(text: &str) -> Result<u32, String> {
    const MOST: u32 = UNLIMITED - 1;
    if text.eq_ignore_ascii_case("unlimited") {
        return Ok(UNLIMITED);
    }
    text.parse().ok().filter(|&max| max <= MOST).ok_or_else(|| {
        format!("must be a whole number of retries from 0 to {MOST}, such as 4, or `unlimited`, not {text:?}")
    })
}

fn read_factor(text: &str) -> Result<f64, String> {
    let factor = text.parse().ok().filter(|factor| (1.0..=f64::MAX).contains(factor));
    factor.ok_or_else(|| format!("must be a factor of 1 or more, such as 1.5, not {text:?}"))
}

fn read_jitter(text: &str) -> Result<Jitter, String> {
    if let Some(jitter) = named(&JITTERS, text) {
        Ok(jitter)
    } else if text.contains(|c: char| c.is_ascii_digit()) {
        Ok(Jitter::Added(Duration::from_nanos(read_duration(text)?)))
    } else {
        Err(format!(
            "must be `equal`, `full`, `decorrelated`, `none` or a duration such as \"500ms\", not \
             {text:?}"
        ))
    }
}

fn read_limit(text: &str) -> Result<Option<Nanos>, String> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(None);
    }
    match read_duration(text)? {
        0 => Err("of zero leaves no time for an attempt; write `none` for no limit".to_owned()),
        nanos => Ok(Some(nanos)),
    }
}

fn read_positive(text: &str) -> Result<Nanos, String> {
    match read_duration(text)? {
        0 => Err("of zero would retry without a pause; write a wait such as \"10ms\", or `backoff = none`".to_owned()),
        nanos => Ok(nanos),
    }
}

fn read_duration(text: &str) -> Result<Nanos, String> {
    parse_span(text).map_err(|error| match error {
        DurationError::Negative => {
            "can't be negative; write a duration such as \"500ms\"".to_owned()
        }
        DurationError::NoUnit => format!("needs a unit; write \"{text}ms\" or \"{text}s\""),
        DurationError::Ambiguous => {
            format!("is ambiguous in {text:?}; write \"m\" for minutes, or \"months\"")
        }
        DurationError::TooLong => "is too long; the limit is 100 years".to_owned(),
        DurationError::Unreadable => {
            format!("must be a duration such as \"250ms\", \"1.5s\" or \"2m 30s\", not {text:?}")
        }
    })
}

pub(crate) enum DurationError {
    Negative,
    NoUnit,
    Ambiguous,
    TooLong,
    Unreadable,
}

pub(crate) fn parse_span(text: &str) -> Result<Nanos, DurationError> {
    if text.starts_with('-') {
        return Err(DurationError::Negative);
    }
    if text != "0" && text.parse::<f64>().is_ok() && text.starts_with(|c: char| c.is_ascii_digit())
    {
        return Err(DurationError::NoUnit);
    }
    // Units are read in any case, but to humantime a lone "M" is a month.
    if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
        return Err(DurationError::Ambiguous);
    }
    match parse_duration(&text.to_lowercase()) {
        Ok(span) if nanos(span) <= LONGEST => Ok(nanos(span)),
        Ok(_) => Err(DurationError::TooLong),
        Err(humantime::DurationError::NumberOverflow) if !text.contains('.') => {
            Err(DurationError::TooLong)
        }
        Err(_) => Err(DurationError::Unreadable),
    }
}

/// humantime panics if a sum overflows, so it is given one term at a time.
pub fn parse_duration(text: &str) -> Result<Duration, humantime::DurationError> {
    let (mut sum, mut rest) = (Duration::ZERO, text);
    loop {
        let unit = rest.find(char::is_alphabetic).unwrap_or(rest.len());
        let end =
            rest[unit..].find(|c: char| c.is_ascii_digit()).map_or(rest.len(), |end| unit + end);
        sum = sum.saturating_add(humantime::parse_duration(&rest[..end])?);
        rest = &rest[end..];
        if rest.is_empty() {
            return Ok(sum);
        }
    }
}

fn read_statuses(text: &str) -> Result<Statuses, String> {
    if text.is_empty() {
        return Err("is blank; write a list such as [429, 503], or [] for none".to_owned());
    }
    status_items(text).try_fold(Statuses::NONE, |set, item| match item {
        Ok(status) => Ok(set.with(status)),
        Err(item) => {
            Err(format!("takes statuses from 400 to 599, such as [429, 503], not {item:?}"))
        }
    })
}

/// Each item of a list as an error status, or else as it is written.
pub(crate) fn status_items(text: &str) -> impl Iterator<Item = Result<u16, &str>> {
    let items = text.split(|c: char| c.is_whitespace() || matches!(c, '[' | ']' | ','));
    items.filter(|item| !item.is_empty()).map(|item| match item.parse() {
        Ok(status @ 400..600) => Ok(status),
        _ => Err(item),
    })
}
