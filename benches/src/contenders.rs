//! Each library, with 4 retries, a timeout for each attempt and a deadline for the call.
//!
//! The first wait is long, so that failed calls stay in backoff while their memory is measured.

use crate::work::Work;
use std::io;
use std::time::Duration;

pub const BASE: Duration = Duration::from_secs(40);
pub const TIMEOUT: Duration = Duration::from_secs(10);
pub const DEADLINE: Duration = Duration::from_secs(600);

pub const PEERS: [&str; 4] = ["backon", "tokio-retry", "tower", "seatbelt"];

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::ConnectionReset | io::ErrorKind::TimedOut)
}

/// Something to do with one contender, which is a function that makes its call.
pub trait Visitor {
    fn visit<F>(&mut self, name: &'static str, call: impl Fn(Work) -> F + Copy + Send + 'static)
    where
        F: Future<Output = io::Result<u64>> + Send + 'static;
}

/// A macro, so that each library wraps a plain `async fn`, as in a user's program.
macro_rules! contenders {
    ($module:ident, $work:path) => {
        pub mod $module {
            use super::*;
            use backon::Retryable;
            use layered::{Execute, Service, Stack};
            use seatbelt::{RecoveryInfo, ResilienceContext, retry::Retry, timeout::Timeout};
            use tokio::time::timeout;
            use tower::ServiceExt;

            #[retry_runtime::retry(
                base = "40s",
                cap = "60s",
                timeout = "10s",
                deadline = "600s",
                idempotent
            )]
            async fn ours(kind: Work) -> io::Result<u64> {
                $work(kind).await
            }

            fn block(kind: Work) -> impl Future<Output = io::Result<u64>> {
                retry_runtime::retrying!(
                    base = "40s",
                    cap = "60s",
                    timeout = "10s",
                    deadline = "600s",
                    idempotent,
                    async move || $work(kind).await
                )
            }

            async fn bare(kind: Work) -> io::Result<u64> {
                $work(kind).await
            }

            /// The least that any loop with both limits must do: one clock read, one lazy timer.
            async fn floor(kind: Work) -> io::Result<u64> {
                let end = tokio::time::Instant::now() + TIMEOUT;
                let timer = async { tokio::time::sleep_until(end).await };
                let (mut body, mut timer) = (std::pin::pin!($work(kind)), std::pin::pin!(timer));
                std::future::poll_fn(|cx| match body.as_mut().poll(cx) {
                    std::task::Poll::Pending => {
                        timer.as_mut().poll(cx).map(|()| Err(io::ErrorKind::TimedOut.into()))
                    }
                    ready => ready,
                })
                .await
            }

            async fn with_backon(kind: Work) -> io::Result<u64> {
                let backoff =
                    backon::ExponentialBuilder::new().with_min_delay(BASE).with_max_times(4);
                let attempt = || async move { timeout(TIMEOUT, $work(kind)).await? };
                timeout(DEADLINE, attempt.retry(backoff).when(is_transient)).await?
            }

            async fn with_tokio_retry(kind: Work) -> io::Result<u64> {
                let waits = tokio_retry::strategy::ExponentialBackoff::from_millis(2)
                    .factor(20_000)
                    .take(4);
                let attempt = || async move { timeout(TIMEOUT, $work(kind)).await? };
                timeout(DEADLINE, tokio_retry::RetryIf::start(waits, attempt, is_transient)).await?
            }

            async fn with_tower(kind: Work) -> io::Result<u64> {
                let layers = tower::ServiceBuilder::new().timeout(DEADLINE).retry(TowerPolicy(4));
                let service = layers.timeout(TIMEOUT).service_fn($work);
                service.oneshot(kind).await.map_err(io::Error::other)
            }

            pub fn visit(visitor: &mut impl Visitor) {
                visitor.visit("bare", bare);
                visitor.visit("floor", floor);
                visitor.visit("#[retry]", ours);
                visitor.visit("retrying!", block);
                visitor.visit("backon", with_backon);
                visitor.visit("tokio-retry", with_tokio_retry);
                visitor.visit("tower", with_tower);

                let context = ResilienceContext::new(tick::Clock::new_tokio());
                let limit = |limit| {
                    let layer = Timeout::layer("limit", &context).timeout(limit);
                    layer.timeout_error(|_| io::Error::from(io::ErrorKind::TimedOut))
                };
                let retry = Retry::layer("retry", &context)
                    .clone_input()
                    .max_retry_attempts(4)
                    .base_delay(BASE);
                let retry = retry.recovery_with(|result: &io::Result<u64>, _| match result {
                    Err(error) if is_transient(error) => RecoveryInfo::retry(),
                    _ => RecoveryInfo::never(),
                });
                let stack = (limit(DEADLINE), retry, limit(TIMEOUT), Execute::new($work));
                let service = &*Box::leak(Box::new(stack.into_service()));
                visitor.visit("seatbelt", move |kind| service.execute(kind));
            }
        }
    };
}

contenders!(small, crate::work::work);
contenders!(large, crate::work::large_work);

#[derive(Clone)]
pub struct TowerPolicy(pub u32);

impl<Request: Clone, Response> tower::retry::Policy<Request, Response, tower::BoxError>
    for TowerPolicy
{
    type Future = tokio::time::Sleep;

    fn retry(
        &mut self,
        _: &mut Request,
        result: &mut Result<Response, tower::BoxError>,
    ) -> Option<Self::Future> {
        let error = result.as_ref().err()?;
        self.0 = self.0.checked_sub(1)?;
        error.downcast_ref().is_none_or(is_transient).then(|| tokio::time::sleep(BASE))
    }

    fn clone_request(&mut self, request: &Request) -> Option<Request> {
        Some(request.clone())
    }
}
