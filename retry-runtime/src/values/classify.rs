//! Whether a failure can get better.

use super::failure::{Failure, Verdict};
use std::sync::Arc;

/// An error that knows whether it is worth a retry. It can be [derived](derive@crate::Classify).
///
/// While `#[retry]` judges an attempt, the verdicts of reqwest's types follow that call's
/// `statuses` and that response's headers. So an implementation gets both by delegating to them.
///
/// ```
/// use retry_runtime::{Classify, Verdict};
///
/// struct SqlError { code: &'static str }
///
/// impl Classify for SqlError {
///     fn classify(&self) -> Verdict {
///         Verdict::from(self.code == "40001")
///     }
/// }
///
/// assert_eq!(SqlError { code: "40001" }.classify(), Verdict::Transient);
/// ```
#[diagnostic::on_unimplemented(
    message = "`#[retry]` can't tell which `{Self}` errors are worth a retry",
    label = "this error type can't be classified",
    note = "decide with `when = |error| ..`, or if the type is your own, put `#[derive(retry_runtime::Classify)]` on it",
    note = "the errors of reqwest 0.12, reqwest-middleware, tonic and sqlx need retry-runtime's \
            feature `reqwest-012`, `reqwest-middleware`, `tonic` or `sqlx`"
)]
pub trait Classify {
    /// Whether another attempt may succeed.
    fn classify(&self) -> Verdict;

    /// All that is known about the failure, which is what `#[retry]` asks for.
    ///
    /// ```
    /// use retry_runtime::{Classify, Failure, Verdict};
    ///
    /// struct QueueFull { broker: String }
    ///
    /// impl Classify for QueueFull {
    ///     fn classify(&self) -> Verdict {
    ///         self.failure().classify()
    ///     }
    ///
    ///     fn failure(&self) -> Failure {
    ///         Failure::new(Verdict::Transient).throttled().refused().with_origin(&self.broker)
    ///     }
    /// }
    ///
    /// assert_eq!(QueueFull { broker: "eu-1".into() }.classify(), Verdict::Transient);
    /// ```
    fn failure(&self) -> Failure {
        self.classify().into()
    }
}

#[diagnostic::do_not_recommend]
impl<E: Classify + ?Sized> Classify for Box<E> {
    fn classify(&self) -> Verdict {
        E::classify(self)
    }

    fn failure(&self) -> Failure {
        E::failure(self)
    }
}

#[diagnostic::do_not_recommend]
impl<E: Classify + ?Sized> Classify for Arc<E> {
    fn classify(&self) -> Verdict {
        E::classify(self)
    }

    fn failure(&self) -> Failure {
        E::failure(self)
    }
}
