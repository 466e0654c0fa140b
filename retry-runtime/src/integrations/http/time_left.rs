//! The headers in which a caller tells a server how long it will wait.

use crate::context;
use http::{HeaderMap, HeaderName, HeaderValue};
use std::time::Duration;

const GRPC_TIMEOUT: HeaderName = HeaderName::from_static("grpc-timeout");
const ENVOY_TIMEOUT: HeaderName = HeaderName::from_static("x-envoy-expected-rq-timeout-ms");
/// On an answer that failed because the time that its caller gave had run out.
pub(crate) const OUT_OF_TIME: &str = "x-caller-timeout";
/// gRPC's units, in nanoseconds.
const UNITS: [(char, u128); 6] = [
    ('n', 1),
    ('u', 1000),
    ('m', 1_000_000),
    ('S', 1_000_000_000),
    ('M', 60_000_000_000),
    ('H', 3_600_000_000_000),
];
/// gRPC allows eight digits.
const LARGEST: u128 = 99_999_999;

/// A `grpc-timeout` header with the time until the running attempt or a [`within`](crate::within)
/// ends, or no header if nothing limits it.
///
/// ```
/// use retry_runtime::{time_left_header, within};
/// use std::time::Duration;
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let headers = within(Duration::from_secs(2), async { time_left_header() }).await;
/// assert_eq!(headers["grpc-timeout"], "2000000u");
/// assert!(time_left_header().is_empty());
/// # }
/// ```
#[must_use]
pub fn time_left_header() -> HeaderMap {
    let mut headers = HeaderMap::new();
    add(&mut headers);
    headers
}

/// Leaves a header that states a shorter time already.
pub(crate) fn add(headers: &mut HeaderMap) {
    let Some(left) = context::current::time_left() else { return };
    if stated(headers).is_some_and(|stated| stated <= left) {
        return;
    }
    let count = |nanos: u128| (left.as_nanos() / nanos).max(1);
    let (unit, nanos) = UNITS.into_iter().find(|unit| count(unit.1) <= LARGEST).unwrap_or(UNITS[5]);
    if let Ok(value) = HeaderValue::try_from(format!("{}{unit}", count(nanos).min(LARGEST))) {
        headers.insert(GRPC_TIMEOUT, value);
    }
}

/// The shortest time that the headers state.
pub(crate) fn stated(headers: &HeaderMap) -> Option<Duration> {
    let texts = |name| headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    let grpc = texts(GRPC_TIMEOUT).filter_map(|text| {
        UNITS.into_iter().find_map(|(unit, nanos)| {
            Some(u128::from(text.trim().strip_suffix(unit)?.parse::<u64>().ok()?) * nanos)
        })
    });
    // To Envoy, zero means no limit.
    let envoy = texts(ENVOY_TIMEOUT)
        .filter_map(|text| text.trim().parse::<u64>().ok().filter(|&millis| millis > 0))
        .map(|millis| u128::from(millis) * 1_000_000);
    Some(Duration::from_nanos(grpc.chain(envoy).min()?.try_into().ok()?))
}
