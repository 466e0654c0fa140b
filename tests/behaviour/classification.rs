//! Which errors are retried, by their type.

use crate::support::{reset, secs};
use retry_runtime::Verdict::{After, Permanent, Transient};
use retry_runtime::{Classify, Failure, Interrupted, Stop, Verdict, classify, report, retry};
use std::error::Error;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

#[derive(Debug, thiserror::Error, Classify)]
enum ApiError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
    #[error(transparent)]
    Other(#[from] anyhow::Error),
    #[error("busy")]
    #[classify(transient)]
    Busy,
    #[error("can't write")]
    #[classify(permanent)]
    Disk(#[source] io::Error),
    #[error("slow down")]
    Throttled {
        #[classify(after)]
        wait: Duration,
    },
    #[error("slow down, perhaps")]
    Limited(u8, #[classify(after)] Option<Duration>),
    #[error("reading {path}")]
    Read { path: String, source: Option<io::Error> },
    #[error("status {0}")]
    Status(reqwest::StatusCode),
    #[error("no such user")]
    NotFound,
}

#[derive(Debug, thiserror::Error, Classify)]
#[error(transparent)]
struct Wrapper(Box<ApiError>);

#[derive(Debug, thiserror::Error, Classify)]
enum Generic<'a, E, const N: usize> {
    #[error(transparent)]
    Inner(E),
    #[error("{0} is missing")]
    Missing(&'a str),
}

retry_runtime::register!(Generic<'static, ApiError, 1>);

#[derive(Debug, thiserror::Error, Classify)]
#[error(transparent)]
struct WithDefault<E = ApiError>(E);

#[derive(Classify)]
enum Impossible {}

fn cases() -> Vec<(ApiError, Verdict)> {
    vec![
        (reset().into(), Transient),
        (io::Error::from(ErrorKind::NotFound).into(), Permanent),
        (anyhow::Error::new(reset()).context("loading").into(), Transient),
        (anyhow::anyhow!("unknown").into(), Permanent),
        (ApiError::Busy, Transient),
        (ApiError::Disk(reset()), Permanent),
        (ApiError::Throttled { wait: secs(7) }, After(secs(7))),
        (ApiError::Limited(0, Some(secs(2))), After(secs(2))),
        (ApiError::Limited(0, None), Permanent),
        (ApiError::Read { path: String::new(), source: Some(reset()) }, Transient),
        (ApiError::Status(reqwest::StatusCode::BAD_GATEWAY), Transient),
        (ApiError::NotFound, Permanent),
    ]
}

#[test]
fn a_derived_verdict_survives_every_wrapper() {
    let wrappers: [fn(ApiError) -> Verdict; 10] = [
        |error| error.classify(),
        |error| classify(anyhow::Error::new(error).context("outer").as_ref()),
        |error| classify(eyre::Report::new(error).wrap_err("outer").as_ref()),
        |error| classify(&*Box::<dyn Error>::from(error)),
        |error| classify(&Arc::new(error)),
        |error| classify(&io::Error::other(error)),
        |error| classify(&Wrapper(Box::new(error))),
        |error| classify(&WithDefault(error)),
        |error| classify(&Generic::<_, 1>::Inner(error)),
        |error| Generic::<_, 2>::Inner(Arc::new(error)).classify(),
    ];
    for (index, wrap) in wrappers.into_iter().enumerate() {
        for (error, verdict) in cases() {
            let label = format!("{error:?} in wrapper {index}");
            assert_eq!(wrap(error), verdict, "{label}");
        }
    }
    assert_eq!(Generic::<io::Error, 0>::Missing("ada").classify(), Permanent);
    assert_eq!(None.map(|never: Impossible| never.classify()), None);
}

#[test]
fn io_errors_are_judged_by_kind() {
    use ErrorKind::{
        BrokenPipe, ConnectionAborted, ConnectionRefused, ConnectionReset, HostUnreachable,
        InvalidData, NetworkDown, NetworkUnreachable, NotFound, Other, PermissionDenied, TimedOut,
        UnexpectedEof,
    };
    for kind in [
        TimedOut,
        ConnectionReset,
        ConnectionAborted,
        ConnectionRefused,
        BrokenPipe,
        HostUnreachable,
        NetworkUnreachable,
        NetworkDown,
        ErrorKind::Interrupted,
        UnexpectedEof,
        ErrorKind::NotConnected,
        ErrorKind::WouldBlock,
        ErrorKind::ResourceBusy,
    ] {
        assert_eq!(io::Error::new(kind, "text").classify(), Transient, "{kind}");
    }
    for kind in [NotFound, PermissionDenied, InvalidData, Other] {
        assert_eq!(io::Error::from(kind).classify(), Permanent, "{kind}");
    }
}

#[test]
fn a_chain_that_loops_ends() {
    #[derive(Debug)]
    struct Loop;
    impl std::fmt::Display for Loop {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("again")
        }
    }
    impl Error for Loop {
        fn source(&self) -> Option<&(dyn Error + 'static)> {
            Some(self)
        }
    }
    assert_eq!(classify(&Loop), Permanent);
}

/// The report of a function of this error type that always fails with `$make`.
macro_rules! failing {
    ($error:ty, $make:expr $(, $($options:tt)*)?) => {{
        #[retry(max = 1, jitter = none, idempotent, $($($options)*)?)]
        async fn fail() -> Result<(), $error> {
            Err($make.into())
        }
        report(fail()).await.1
    }};
}

#[tokio::test(start_paused = true)]
async fn the_attribute_finds_the_classifier_of_each_type() {
    async fn elapsed() -> tokio::time::error::Elapsed {
        tokio::time::timeout(secs(1), std::future::pending::<()>()).await.unwrap_err()
    }
    let retried = [
        failing!(ApiError, ApiError::Busy),
        failing!(anyhow::Error, ApiError::Busy),
        failing!(eyre::Report, reset()),
        failing!(Box<dyn Error>, reset()),
        failing!(Box<dyn Error + Send + Sync>, elapsed().await),
        failing!(tokio::time::error::Elapsed, elapsed().await, on_interrupt = |_| unreachable!()),
    ];
    assert_eq!(retried.map(|report| report.attempts()), [2; 6]);
    assert_eq!(
        failing!(anyhow::Error, anyhow::anyhow!("unknown")).stop(),
        Some(Stop::Unclassified)
    );
    assert_eq!(failing!(anyhow::Error, ApiError::NotFound).stop(), Some(Stop::Permanent));
}

#[tokio::test(start_paused = true)]
async fn when_replaces_the_classifier() {
    fn slowly(_: &ApiError) -> Verdict {
        After(secs(40))
    }
    assert_eq!(failing!(ApiError, ApiError::Busy, when = |_| false).attempts(), 1);
    assert_eq!(failing!(String, "busy", when = |text| text.contains("busy")).attempts(), 2);
    assert_eq!(
        failing!(anyhow::Error, reset(), when = |error| classify(error.as_ref())).attempts(),
        2
    );
    assert_eq!(
        failing!(anyhow::Error, anyhow::anyhow!("x"), when = |_| false).stop(),
        Some(Stop::Permanent)
    );
    assert!(
        (secs(40)..=secs(44))
            .contains(&failing!(ApiError, ApiError::NotFound, when = slowly).waits()[0])
    );
    assert_eq!(failing!(ApiError, ApiError::Throttled { wait: Duration::ZERO }).waits(), [secs(1)]);
    assert_eq!(
        failing!(ApiError, ApiError::Throttled { wait: Duration::MAX }).stop(),
        Some(Stop::RetryAfter)
    );
}

#[tokio::test(start_paused = true)]
async fn expressions_use_self_beside_mut_self() {
    struct Client {
        runs: u32,
        policy: retry_runtime::Policy,
        budget: retry_runtime::Budget,
        breaker: Arc<retry_runtime::Breaker>,
    }
    impl Client {
        #[retry(key = self.runs, policy = self.policy, budget = self.budget, breaker = self.breaker,
            when = |_| self.runs < 3, until = |()| self.runs > 0, on_interrupt = |_| self.runs.to_string())]
        async fn call(&mut self) -> Result<(), String> {
            self.runs += 1;
            self.budget = retry_runtime::Budget::new();
            Err(format!("{idempotency_key} {}", self.runs))
        }
    }
    let (policy, budget) = Default::default();
    let mut client =
        Client { runs: 0, policy, budget, breaker: retry_runtime::Breaker::new(9, secs(1)).into() };
    assert_eq!(client.call().await.unwrap_err(), "0 3");
}

#[tokio::test(start_paused = true)]
async fn an_error_of_the_users_own_can_state_any_fact() {
    #[derive(Classify)]
    struct Sdk(Failure);
    #[retry(max = 1, statuses = [404, 429], on_interrupt = |cut| Sdk(cut.failure()), key = order)]
    async fn write(order: u32, failure: &Failure) -> Result<String, Sdk> {
        Err(Sdk(failure.clone().with_origin(idempotency_key.as_str())))
    }
    let none = Failure::default;
    let cases = [
        (none(), (1, None, true)),
        (none().with_status(404).refused(), (2, None, false)),
        (none().with_status(503), (1, None, true)),
        (none().with_status(404).with_verdict(false), (1, None, true)),
        (none().throttled().with_retry_after(secs(9)), (2, Some(secs(9)), true)),
        (none().timed_out(), (2, None, true)),
    ];
    for (failure, expected) in cases {
        let (_, report) = report(write(1, &failure)).await;
        assert_eq!(
            (report.attempts(), report.retry_after(), report.may_have_applied()),
            expected,
            "{failure:?}"
        );
        assert_eq!(report.events()[0].status, failure.status());
    }
}

#[tokio::test(start_paused = true)]
async fn a_foreign_field_is_judged_by_its_causes_or_by_with() {
    #[derive(Debug, thiserror::Error)]
    #[error("code {0}")]
    struct Foreign(u8, #[source] Option<io::Error>);
    #[derive(Debug, thiserror::Error, Classify)]
    #[error("failed")]
    enum AppError {
        Db(#[from] Foreign),
        Boxed(Option<Box<Foreign>>),
        Queue(io::Error, #[classify(with = |error| error.0 == 7)] Foreign),
    }
    let stop = async |make: fn() -> AppError| {
        let failing = retry_runtime::retrying!(max = 1, idempotent, async || Err::<(), _>(make()));
        report(failing).await.1.stop().unwrap()
    };
    assert_eq!(stop(|| Foreign(0, Some(reset())).into()).await, Stop::Attempts);
    assert_eq!(
        stop(|| AppError::Boxed(Some(Foreign(0, Some(reset())).into()))).await,
        Stop::Attempts
    );
    assert_eq!(stop(|| Foreign(0, None).into()).await, Stop::Unclassified);
    assert_eq!(stop(|| AppError::Boxed(None)).await, Stop::Permanent);
    assert_eq!(
        stop(|| AppError::Queue(ErrorKind::NotFound.into(), Foreign(7, None))).await,
        Stop::Attempts
    );
    assert_eq!(stop(|| AppError::Queue(reset(), Foreign(8, None))).await, Stop::Permanent);
}

#[tokio::test(start_paused = true)]
async fn a_hand_written_verdict_needs_no_other_fact() {
    struct Conflict;
    impl Classify for Conflict {
        fn classify(&self) -> Verdict {
            Transient
        }
    }
    #[retry(idempotent)]
    async fn update() -> Result<(), Conflict> {
        Err(Conflict)
    }
    assert_eq!(report(update()).await.1.attempts(), 5);
}

#[test]
fn the_first_field_with_an_opinion_speaks_for_a_derived_type() {
    #[derive(Classify)]
    struct Both(String, Failure, Failure);
    #[derive(Classify)]
    struct Maybe(Option<anyhow::Error>);
    #[derive(Classify)]
    struct Foreign(Failure, std::fmt::Error);
    let none = Failure::default;
    let of = |first, second| Both(String::new(), first, second).failure();
    for opinion in
        [Failure::new(true), none().with_status(503), none().throttled(), none().timed_out()]
    {
        assert_eq!(of(none(), opinion.clone()), opinion);
        assert_eq!(of(opinion.clone(), Failure::new(false)), opinion);
    }
    assert!(of(none().refused(), none()).is_refused());
    assert!(!Foreign(none().refused(), std::fmt::Error).failure().is_refused());
    assert_eq!(Maybe(Some(reset().into())).classify(), Transient);
}

#[test]
fn a_lookup_fails_with_its_own_codes_only_on_windows() {
    assert_eq!(io::Error::from_raw_os_error(11001).classify(), cfg!(windows).into());
}
