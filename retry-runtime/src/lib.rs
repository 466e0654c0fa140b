//! One attribute that retries a function, and is right by default.
//!
//! ```
//! use retry_runtime::retry;
//!
//! #[retry(max = 4, base = "1s", cap = "30s", deadline = "60s", idempotent)]
//! async fn settings(path: &str) -> std::io::Result<String> {
//!     std::fs::read_to_string(path)
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! // A missing file won't get better, so it is asked for once.
//! let (result, report) = retry_runtime::report(settings("no such file")).await;
//! assert!(result.is_err());
//! assert_eq!(report.attempts(), 1);
//! # }
//! ```
//!
//! Start with the [tutorial](manual::tutorial), or look for your problem in the
//! [recipes](manual::recipes). [`retry`] lists every option.
//!
//! | Feature | Adds |
//! |---|---|
//! | `reqwest` (default) | Verdicts for reqwest's errors and responses, and Retry-After. It chooses no TLS. |
//! | `tokio` (default) | tokio's timer inside its runtime, so that paused clocks work. Any executor works with it or without. |
//! | `reqwest-012` | The same for reqwest 0.12, beside it or alone. |
//! | `reqwest-middleware` | Verdicts for its errors, observation of its requests, and `RetryMiddleware`. |
//! | `tower` | `RetryLayer` and `ServerLayer`. |
//! | `tonic` | Verdicts for `Status`, and `grpc-retry-pushback-ms`. |
//! | `http`, `h2` | Verdicts for `http::Response` and hyper's errors, and for h2's own. The features above bring those that they need. |
//! | `sqlx` | Verdicts for its errors, and observation of commits. |
//! | `serde` | Loading and saving a [`Policy`], and serializing an [`IdempotencyKey`]. |
//! | `testing` | Wrappers that skip waits, turn retries off and seed the jitter. |
//! | `metrics` | Counters, a histogram and a gauge through version 0.25 of the `metrics` crate. |
//! | `log` | Events as `log` records, for programs without a `tracing` subscriber. |

#![forbid(unsafe_code)]
#![cfg_attr(
    not(all(feature = "reqwest", feature = "tower", not(target_os = "unknown"))),
    allow(dead_code, reason = "only some integrations use it")
)]

// Each of these layers uses only those before it. `docs/code-map.md` tells what they do.
mod values;

mod platform;

mod guards;

mod engine;

mod context;
mod telemetry;

mod drivers;

mod integrations;

#[cfg(feature = "testing")]
pub mod testing;

/// The tutorial and the recipes. This module holds only text.
// The repository's tests run their code against a server. A link's first definition counts.
#[cfg(all(doc, not(doctest)))]
pub mod manual {
    /// [`report`]: crate::report
    /// [observe]: macro@crate::observe
    /// [budget]: recipes#share-a-budget-and-a-breaker
    /// [recipes]: recipes
    /// [options]: macro@crate::retry
    ///
    #[doc = include_str!("../manual/tutorial.md")]
    pub mod tutorial {}

    /// [tutorial]: tutorial
    ///
    #[doc = include_str!("../manual/recipes.md")]
    pub mod recipes {}
}

#[doc(hidden)]
#[path = "private/mod.rs"]
pub mod __private;

pub use context::classify::classify;
pub use context::current::{Attempt, attempt, no_retry, progress, time_left};
pub use context::key::IdempotencyKey;
pub use context::within::{inherit, set_retries_enabled, within, within_blocking};
pub use drivers::retrier::{Retrier, Retryable, Wait};
pub use guards::{Breaker, Budget};
#[cfg(feature = "http")]
pub use integrations::http::time_left::time_left_header;
#[cfg(feature = "reqwest-middleware")]
pub use integrations::middleware::RetryMiddleware;
#[cfg(feature = "reqwest-012")]
pub use integrations::reqwest_012;
#[cfg(all(feature = "reqwest", not(target_os = "unknown")))]
pub use integrations::reqwest_013::support::Download;
#[cfg(feature = "reqwest")]
pub use integrations::reqwest_013::support::client_builder;
#[cfg(feature = "tower")]
pub use integrations::tower::server::{ServerFuture, ServerLayer, ServerService};
#[cfg(feature = "tower")]
pub use integrations::tower::{client::RetryLayer, client::RetryService, future::RetryFuture};
pub use telemetry::report::{Report, report, report_blocking};
pub use values::classify::Classify;
pub use values::event::{BreakerState, Event, Next, Outcome, Stop};
pub use values::failure::{Failure, Verdict};
pub use values::interrupted::{Interrupted, Limit};
pub use values::policy::{Backoff, Jitter, Policy, PolicyBuilder, PolicyError};

#[doc = include_str!("../manual/options.md")]
pub use retry_macros::retry;

/// Shows a helper's requests and responses to the attempt that calls it, without retrying it.
///
/// `#[retry]` sees only its own body. With this, a helper's statuses, rate limits and writes count
/// as if they stood there. `#[observe(crate = path)]` names a renamed dependency.
///
/// `#[observe(read_only)]` says that the function's requests change nothing, as with a search or a
/// request for a token. They stop no retry and need no key. It can stand beside `#[retry]`.
///
/// ```
/// #[retry_runtime::observe]
/// async fn text(request: reqwest::RequestBuilder) -> anyhow::Result<String> {
///     let response = request.send().await?;
///     anyhow::ensure!(response.status().is_success(), "the server said no");
///     Ok(response.text().await?)
/// }
/// ```
pub use retry_macros::observe;

/// Derives [`Classify`](trait@Classify) for an enum or a struct.
///
/// | On | Mark | Verdict |
/// |---|---|---|
/// | a variant or a struct | `#[classify(transient)]`, `#[classify(permanent)]` | as marked |
/// | a `Duration` or `Option<Duration>` field | `#[classify(after)]` | retry after that wait; `None` leaves it to the other fields |
/// | any field | `#[classify(with = f)]` | the `bool`, `Verdict` or `Failure` that `f(&field)` gives |
/// | | none | that of the first field or cause that has one, or else of the attempt's last response, or else permanent |
/// | the type | `#[classify(crate = path)]` | names a renamed dependency |
///
/// A generic field that decides, because it is the only one or the source, must implement
/// `Classify`; mark its variant if it is plain data. The type keeps its verdict inside `anyhow`,
/// `eyre` and `Box<dyn Error>`. With type parameters that takes [`register!`].
///
/// ```
/// use retry_runtime::{Classify, Verdict};
/// use std::{io, time::Duration};
///
/// #[derive(Debug, thiserror::Error, Classify)]
/// enum ApiError {
///     #[error(transparent)]
///     Io(#[from] io::Error),
///     #[error("busy")]
///     #[classify(transient)]
///     Busy,
///     #[error("slow down")]
///     Throttled { #[classify(after)] wait: Duration },
///     #[error("no such user")]
///     NotFound,
/// }
///
/// assert_eq!(ApiError::Io(io::ErrorKind::TimedOut.into()).classify(), Verdict::Transient);
/// assert_eq!(ApiError::NotFound.classify(), Verdict::Permanent);
/// ```
pub use retry_macros::Classify;
