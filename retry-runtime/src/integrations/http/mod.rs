//! The rules of HTTP, on the types of the `http` crate, so that every client shares them.

pub(crate) mod key_fields;
pub(crate) mod methods;
pub(crate) mod ranges;
pub(crate) mod redirects;
pub(crate) mod request;
#[cfg(any(feature = "reqwest-middleware", feature = "tower"))]
pub(crate) mod resend;
pub(crate) mod response;
pub(crate) mod time_left;
#[cfg(not(target_os = "unknown"))]
pub(crate) mod transport;
mod waits;

use crate::context::key::IdempotencyKey;
use http::HeaderValue;
use http::header::InvalidHeaderValue;

impl TryFrom<&IdempotencyKey> for HeaderValue {
    type Error = InvalidHeaderValue;

    fn try_from(key: &IdempotencyKey) -> Result<Self, Self::Error> {
        let mut value = Self::from_str(key.as_str())?;
        value.set_sensitive(true);
        Ok(value)
    }
}

impl TryFrom<IdempotencyKey> for HeaderValue {
    type Error = InvalidHeaderValue;

    fn try_from(key: IdempotencyKey) -> Result<Self, Self::Error> {
        Self::try_from(&key)
    }
}
