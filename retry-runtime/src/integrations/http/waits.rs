//! Reads the wait that a response asks for, outright or through its rate limits.

use crate::platform;
use http::{HeaderMap, StatusCode};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

const IN_MILLISECONDS: [&str; 3] = ["retry-after-ms", "x-ms-retry-after-ms", "x-amz-retry-after"];
/// From here on a number is no wait, but a Unix time in seconds (2001), or in milliseconds.
const UNIX_SECONDS: f64 = 1e9;
const UNIX_MILLISECONDS: f64 = 1e12;
/// No time is written at greater length.
const LONGEST_TIME: usize = 512;

pub(super) struct Asked {
    /// `None` if there is none, or it is zero, past or unreadable.
    pub wait: Option<Duration>,
    /// Whether the response names a wait at all, or a limit that has run out.
    pub is_limit: bool,
}

/// One rate limit: whether it has run out, if it says, and the time until it resets.
type Quota = (Option<bool>, Option<Duration>);

#[derive(Clone, Copy)]
struct Headers<'a>(&'a HeaderMap);

pub(super) fn read(headers: &HeaderMap, status: StatusCode) -> Asked {
    let headers = Headers(headers);
    let quotas: Vec<_> = headers.quotas_in_pairs().chain(headers.quotas_in_one_field()).collect();
    let has_run_out = quotas.iter().any(|&(is_spent, _)| is_spent == Some(true));
    // If no limit says that it has run out, a 429 is for one that doesn't say.
    let counts = |is_spent: Option<bool>| {
        is_spent.unwrap_or(!has_run_out && status == StatusCode::TOO_MANY_REQUESTS)
    };
    let reset = quotas.iter().filter(|quota| counts(quota.0)).filter_map(|quota| quota.1).max();

    let wait = stated(headers.0).or(reset);
    let stated = headers.text("retry-after");
    Asked { wait, is_limit: has_run_out || wait.is_some() || stated.and_then(number).is_some() }
}

/// The wait that a response asks for outright.
pub(super) fn stated(headers: &HeaderMap) -> Option<Duration> {
    // Every response passes here, and few have one.
    let mut names = headers.keys().map(http::HeaderName::as_str);
    names.find(|name| name.ends_with("retry-after") || name.ends_with("retry-after-ms"))?;
    let headers = Headers(headers);
    let millis =
        IN_MILLISECONDS.into_iter().find_map(|name| seconds(number(headers.text(name)?)? / 1000.0));
    millis.or_else(|| headers.time(headers.text("retry-after")?))
}

impl<'a> Headers<'a> {
    fn text(self, name: &str) -> Option<&'a str> {
        Some(self.0.get(name)?.to_str().ok()?.trim()).filter(|text| text.len() <= LONGEST_TIME)
    }

    /// Such as `x-ratelimit-remaining-tokens` with `x-ratelimit-reset-tokens`.
    fn quotas_in_pairs(self) -> impl Iterator<Item = Quota> {
        let names = self.0.keys().map(http::HeaderName::as_str);
        let limits = names.filter(|name| name.contains("ratelimit") || name.contains("rate-limit"));
        limits.filter_map(move |name| {
            let is_spent = |name: &str| Some(number(self.text(name)?)? < 1.0);
            if name.contains("remaining") {
                return Some((is_spent(name), None));
            }
            // Discord gives both, and the relative one needs no clock.
            if !name.contains("reset") || self.0.contains_key(format!("{name}-after")) {
                return None;
            }
            let remaining = name.replace("reset-after", "reset").replace("reset", "remaining");
            Some((is_spent(&remaining), self.reset(self.text(name)?)))
        })
    }

    /// The IETF draft's `RateLimit: "day";r=0;t=40`, and its earlier `remaining=0, reset=40`.
    fn quotas_in_one_field(self) -> impl Iterator<Item = Quota> {
        let fields =
            self.0.get_all("ratelimit").into_iter().filter_map(|field| field.to_str().ok());
        let items = fields
            .flat_map(|field| field.split(if field.contains("remaining=") { '\n' } else { ',' }));
        items.map(move |item| {
            let pairs = item.split([';', ',']).filter_map(|pair| pair.trim().split_once('='));
            let value = |names: [&str; 2]| {
                pairs.clone().find(|(name, _)| names.contains(name)).map(|(_, value)| value)
            };
            let is_spent = value(["r", "remaining"]).and_then(number).map(|left| left < 1.0);
            (is_spent, value(["t", "reset"]).and_then(|time| self.time(time)))
        })
    }

    /// A time, or a duration such as `1m30s`.
    fn reset(self, text: &str) -> Option<Duration> {
        self.time(text)
            .or_else(|| retry_rules::parse_duration(text).ok().filter(|wait| !wait.is_zero()))
    }

    /// The wait for seconds, a Unix time, an HTTP date or an RFC 3339 time.
    fn time(self, text: &str) -> Option<Duration> {
        let since_epoch = |time: SystemTime| time.duration_since(UNIX_EPOCH).ok();
        let then = match number(text) {
            Some(wait) if wait < UNIX_SECONDS => return seconds(wait),
            Some(time) if time < UNIX_MILLISECONDS => seconds(time)?,
            Some(time) => seconds(time / 1000.0)?,
            None => since_epoch(date(text).or_else(|| rfc_3339(text))?)?,
        };
        // The server's own clock, since ours may differ.
        let now = self.text("date").and_then(date).map_or_else(platform::unix_time, since_epoch)?;
        then.checked_sub(now).filter(|wait| !wait.is_zero())
    }
}

fn number(text: &str) -> Option<f64> {
    // A proxy may join repeated headers with commas.
    let first = text.split(',').next()?.trim_end();
    first.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.').then(|| first.parse().ok())?
}

fn seconds(seconds: f64) -> Option<Duration> {
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
        .filter(|wait| !wait.is_zero())
}

/// humantime reads only UTC.
fn rfc_3339(text: &str) -> Option<SystemTime> {
    const DATE_LENGTH: usize = "2000-01-01".len();
    let Some(sign) = text.rfind(['+', '-']).filter(|&sign| sign > DATE_LENGTH) else {
        return humantime::parse_rfc3339_weak(text).ok();
    };
    let local = humantime::parse_rfc3339_weak(&text[..sign]).ok()?;
    let digits: u16 = text[sign + 1..].replace(':', "").parse().ok()?;
    let minutes = if text.len() - sign == "+01".len() {
        digits * 60
    } else {
        digits / 100 * 60 + digits % 100
    };
    let offset = Duration::from_secs(u64::from(minutes) * 60);
    if text[sign..].starts_with('+') {
        local.checked_sub(offset)
    } else {
        local.checked_add(offset)
    }
}

/// An HTTP date, also with the zones and one-digit days that real servers send.
pub(super) fn date(text: &str) -> Option<SystemTime> {
    let words: Vec<_> = text.split_ascii_whitespace().take(7).collect();
    let is_utc = |zone| matches!(zone, "GMT" | "UTC" | "UT" | "+0000" | "-0000");
    let strict = match words[..] {
        [weekday, day, month, year, time, zone] if is_utc(zone) => {
            format!("{weekday} {day:0>2} {month} {year} {time} GMT")
        }
        [weekday, date, time, zone] if is_utc(zone) => format!("{weekday} {date:0>9} {time} GMT"),
        [weekday, month, day, time, year] => format!("{weekday} {month} {day:>2} {time} {year}"),
        _ => return None,
    };
    httpdate::parse_http_date(&strict).ok()
}
