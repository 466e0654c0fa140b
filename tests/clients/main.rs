//! The integrations, each against the real client and a real server.

mod layers;
mod mariadb;
mod options;
mod postgres;
mod reqwest_012;
mod services;
mod sqlite;
mod tonic;

use retry_runtime::{Report, report, testing};

async fn quickly<F: Future>(future: F) -> (F::Output, Report) {
    report(testing::skip_waits(future)).await
}

/// The attempts of a call that always fails, and the wait that it was asked for. They must be the
/// same directly, in a derived enum and through anyhow.
macro_rules! judged {
    ($error:ty, $call:expr) => {{
        #[derive(Debug, thiserror::Error, retry_runtime::Classify)]
        enum Derived {
            #[error(transparent)]
            Client(#[from] $error),
        }
        use retry_runtime::retrying;
        let reports = [
            $crate::quickly(retrying!(max = 1, idempotent, async || -> Result<_, $error> {
                $call
            }))
            .await
            .1,
            $crate::quickly(retrying!(max = 1, idempotent, async || -> Result<_, Derived> {
                Ok($call?)
            }))
            .await
            .1,
            $crate::quickly(retrying!(max = 1, idempotent, async || -> anyhow::Result<_> {
                Ok($call?)
            }))
            .await
            .1,
        ];
        let [first, rest @ ..] =
            reports.each_ref().map(|report| (report.attempts(), report.retry_after()));
        assert!(reports[0].events()[0].error.is_some() && rest == [first; 2], "{reports:#?}");
        first
    }};
}
use judged;
