#![deny(non_snake_case, unfulfilled_lint_expectations)]
use super::support::*;

mod inner {
    use crate::shapes::support::*;
    /// Docs above.
    #[retry(idempotent)]
    /// Docs below.
    #[expect(non_snake_case)]
    #[inline]
    pub(super) async fn getIt() -> Result<u32, E> {
        flaky().await
    }
}

pub async fn check() {
    assert_eq!(inner::getIt().await.ok(), Some(7));
    let _ = E;
}
