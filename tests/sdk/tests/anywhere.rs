//! The same checks on tokio, on smol and under JavaScript, beside `with-flaky-server`.

use reqwest::Method;
use retry_runtime::{
    Classify, IdempotencyKey, Interrupted, Outcome, Policy, Report, RetryMiddleware, Stop, policy,
    report, retry, retrying, testing, within,
};
use shop_sdk::Shop;
use std::future::pending;
use std::io;
use std::time::Duration;

const QUICK: Policy = policy!(max = 2, base = "5ms");
const USES_FETCH: bool = cfg!(target_family = "wasm");

/// A URL that answers with these steps in turn, and then with the last.
struct Script(String);

impl Script {
    fn new(steps: &str) -> Self {
        Self(format!("{}/script?{},{steps}", env!("FLAKY_SERVER"), IdempotencyKey::random()))
    }

    fn shop(&self, policy: Policy) -> Shop {
        Shop::new(&self.0, policy).unwrap()
    }

    /// The key of each request that has come, or `-`.
    async fn keys(&self) -> String {
        reqwest::get(self.0.replace("/script", "/keys")).await.unwrap().text().await.unwrap()
    }
}

fn outcomes(report: &Report) -> Vec<Outcome> {
    report.events().iter().map(|event| event.outcome).collect()
}

async fn passing_faults_are_retried_and_lasting_ones_are_not() {
    for (steps, attempts) in [("503,200", 2), ("reset,cut,200", 3), ("404", 1), ("garbage", 1)] {
        let (result, report) = report(Script::new(steps).shop(QUICK).stock()).await;
        assert_eq!((result.is_ok(), report.attempts()), (attempts > 1, attempts), "{steps}");
        assert!(!report.may_have_applied());
    }
    let (_, report) = report(Shop::new("no URL", QUICK).unwrap().stock()).await;
    assert_eq!(report.stop(), Some(Stop::Permanent));
}

async fn retry_after_is_obeyed() {
    let (result, report) = report(Script::new("wait-1s,200").shop(QUICK).stock()).await;
    assert_eq!((result.unwrap(), report.retry_after()), (17, Some(Duration::from_secs(1))));
    assert!(report.events()[1].total >= Duration::from_secs(1));
}

async fn a_timeout_cuts_an_attempt() {
    const LIMITED: Policy = policy!(QUICK, timeout = "500ms");
    let (result, report) = report(Script::new("hang,stall,200").shop(LIMITED).stock()).await;
    assert_eq!((result.unwrap(), report.attempts()), (17, 3));
    assert!(report.events()[0].elapsed >= Duration::from_millis(500));

    let shop = Script::new("hang").shop(policy!(max = 0, deadline = "50ms"));
    assert!(shop.stock().await.unwrap_err().failure().is_timeout());
    let error = shop.pay("order-1").await.unwrap_err();
    assert!(Interrupted::find(error.as_ref()).unwrap().is_timeout());
}

async fn reqwests_own_timeout_is_one() {
    for steps in ["hang", "stall"] {
        let request = reqwest::Client::new().get(Script::new(steps).0);
        let read = async { request.timeout(Duration::from_millis(300)).send().await?.text().await };
        assert!(read.await.unwrap_err().failure().is_timeout(), "{steps}");
    }
}

async fn a_keyed_post_is_repeated_with_its_key() {
    let script = Script::new("reset,503,200");
    assert_eq!(script.shop(QUICK).pay("order-7").await.unwrap(), 17);
    assert_eq!(script.keys().await, "order-7 order-7 order-7");
}

async fn a_post_without_a_key_is_not_repeated() {
    for steps in ["reset,200", "503,200", "cut,200"] {
        let script = Script::new(steps);
        let (_, report) = report(script.shop(QUICK).call(Method::POST)).await;
        assert_eq!((report.stop(), report.may_have_applied()), (Some(Stop::Unrepeatable), true));
        assert_eq!(script.keys().await, "-");
    }
}

/// `fetch` doesn't tell the first of these from the second.
async fn a_refusal_after_a_redirect_is_none() {
    for (steps, is_repeated) in [("redirect,429,200", false), ("429,200", !USES_FETCH)] {
        let result = Script::new(steps).shop(QUICK).call(Method::POST).await;
        assert_eq!(result.is_ok(), is_repeated, "{steps}");
    }
}

async fn errors_keep_their_verdicts_behind_anyhow() {
    let (_, report) = report(Script::new("reset,503,404").shop(QUICK).call(Method::GET)).await;
    assert_eq!(outcomes(&report), [Outcome::Transient, Outcome::Transient, Outcome::Permanent]);

    #[derive(Debug, Classify)]
    #[classify(transient)]
    struct Busy;
    impl std::fmt::Display for Busy {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("busy")
        }
    }
    impl std::error::Error for Busy {}
    assert_eq!(retry_runtime::classify(anyhow::Error::new(Busy).as_ref()), Busy.classify());
}

async fn the_middleware_and_reqwest_012_work() {
    let http = reqwest_middleware::ClientBuilder::new(reqwest::Client::new());
    let http = http.with(RetryMiddleware::new(QUICK)).build();
    let script = Script::new("503,reset,200");
    assert_eq!(http.get(&script.0).send().await.unwrap().status(), 200);
    assert_eq!(http.post(Script::new("503,200").0).send().await.unwrap().status(), 503);

    let (http, script) = (reqwest012::Client::new(), Script::new("503,cut,200"));
    let call = retrying!(policy = QUICK, idempotent, async || -> reqwest012::Result<String> {
        http.get(&script.0).send().await?.error_for_status()?.text().await
    });
    assert_eq!(call.await.unwrap(), "17");
}

async fn long_limits_and_skipped_waits_hold() {
    #[retry(deadline = "50days", idempotent)]
    async fn patient() -> io::Result<()> {
        let brief = retrying!(idempotent, async || pending::<io::Result<()>>().await);
        assert!(within(Duration::from_millis(30), brief).await.is_err());
        Ok(())
    }
    patient().await.unwrap();

    let refused = retrying!(deadline = "10s", jitter = none, idempotent, async || {
        Err::<(), _>(io::Error::from(io::ErrorKind::ConnectionRefused))
    });
    assert_eq!(report(testing::skip_waits(refused)).await.1.stop(), Some(Stop::Deadline));
}

/// reqwest needs tokio's sockets under smol, which `Compat` lends it.
macro_rules! everywhere {
    ($($check:ident,)*) => {$(
        #[cfg(not(target_family = "wasm"))]
        mod $check {
            #[tokio::test]
            async fn on_tokio() {
                super::$check().await;
            }

            #[test]
            fn on_smol() {
                smol::block_on(async_compat::Compat::new(super::$check()));
            }
        }

        #[cfg(target_family = "wasm")]
        mod $check {
            #[wasm_bindgen_test::wasm_bindgen_test]
            async fn in_javascript() {
                super::$check().await;
            }
        }
    )*};
}

everywhere! {
    passing_faults_are_retried_and_lasting_ones_are_not,
    retry_after_is_obeyed,
    a_timeout_cuts_an_attempt,
    reqwests_own_timeout_is_one,
    a_keyed_post_is_repeated_with_its_key,
    a_post_without_a_key_is_not_repeated,
    a_refusal_after_a_redirect_is_none,
    errors_keep_their_verdicts_behind_anyhow,
    the_middleware_and_reqwest_012_work,
    long_limits_and_skipped_waits_hold,
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn smol_needs_no_tokio_for_the_limits() {
    smol::block_on(long_limits_and_skipped_waits_hold());
}
