//! Reads the wait that a response asks for.

use http::HeaderMap;
use std::time::{Duration, SystemTime};

/// The wait, or `None` if there is none or it is zero, past or unreadable.
pub(super) fn read(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let millis = |name| number(text(name)?, 1000.0);
    millis("retry-after-ms").or_else(|| millis("x-ms-retry-after-ms")).or_else(|| {
        let value = text("retry-after")?;
        number(value, 1.0).or_else(|| {
            // The server's own clock, since ours may differ.
            let now = text("date").and_then(date).unwrap_or_else(SystemTime::now);
            date(value)?.duration_since(now).ok().filter(|wait| !wait.is_zero())
        })
    })
}

fn number(text: &str, per_second: f64) -> Option<Duration> {
    // A proxy may join repeated headers with commas.
    let first = text.split(',').next()?.trim_end();
    if !first.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        return None;
    }
    let seconds = first.parse::<f64>().ok()? / per_second;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
        .filter(|wait| !wait.is_zero())
}

/// An HTTP date, also with the zones and one-digit days that real servers send.
fn date(text: &str) -> Option<SystemTime> {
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
