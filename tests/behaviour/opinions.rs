//! `None` is no opinion, and `register!` judges a foreign type for the whole program.

use crate::support::quickly;
use flaky::{Server, Step, client};
use retry_runtime::{Classify, Verdict, retry};
use std::io;

#[derive(Debug, thiserror::Error)]
#[error("from another crate")]
struct Foreign(Option<bool>, #[source] io::Error);

retry_runtime::register!(Foreign, with = |error| error.0);

#[derive(Debug, thiserror::Error, Classify)]
enum AppError<'a> {
    #[error(transparent)]
    Plain(Foreign),
    #[error(transparent)]
    Boxed(Box<Foreign>),
    #[error("{0}")]
    Named(&'a str, Option<Foreign>),
    #[error(transparent)]
    Overruled(#[classify(with = |error| error.0.map(|is_transient| !is_transient))] Foreign),
}

#[test]
fn a_registered_function_judges_its_type_wherever_it_stands() {
    let (passing, lasting) = (io::ErrorKind::ConnectionReset, io::ErrorKind::NotFound);
    for (opinion, cause, expected) in [
        (Some(true), lasting, true),
        (Some(false), passing, false),
        (None, passing, true),
        (None, lasting, false),
    ] {
        let error = || Foreign(opinion, cause.into());
        let verdicts = [
            retry_runtime::classify(anyhow::Error::new(error()).context("loading").as_ref()),
            AppError::Plain(error()).classify(),
            AppError::Boxed(error().into()).classify(),
            AppError::Named("cache", Some(error())).classify(),
        ];
        assert_eq!(verdicts, [Verdict::from(expected); 4], "{opinion:?}");
        assert_eq!(AppError::Overruled(error()).classify(), (expected != opinion.is_some()).into());
    }
}

#[tokio::test]
async fn where_when_has_none_the_built_in_verdict_stands() {
    #[retry(max = 1, when = |error| error.to_string().contains("quota").then_some(false), idempotent)]
    async fn get(url: &str) -> anyhow::Result<()> {
        anyhow::bail!(client().get(url).send().await?.text().await?)
    }
    let server = Server::start().await;
    for (status, body, attempts) in [(429, "quota", 1), (429, "", 2), (404, "", 1)] {
        let url = server.script("/", [Step::status(status).body(body)]);
        assert_eq!(quickly(get(&url)).await.1.attempts(), attempts, "{status} {body}");
    }
}

#[test]
fn resources_that_come_back_are_waited_for() {
    use io::ErrorKind::{AddrNotAvailable, ExecutableFileBusy, StaleNetworkFileHandle};
    let kinds = [AddrNotAvailable, ExecutableFileBusy, StaleNetworkFileHandle].map(io::Error::from);
    let no_descriptors = io::Error::from_raw_os_error(if cfg!(windows) { 4 } else { 24 });
    assert!(
        kinds.iter().chain([&no_descriptors]).all(|error| error.classify() == Verdict::Transient)
    );
}
