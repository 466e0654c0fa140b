//! `#[observe(read_only)]`, and `lose_replies`, with which a user checks such a claim.

use crate::support::{quickly, reset};
use flaky::{Server, Step, client};
use retry_runtime::{observe, retry, retrying, testing};

#[observe]
async fn write(url: &str) -> reqwest::Result<()> {
    client().post(url).send().await?.error_for_status().map(drop)
}

#[observe(read_only)]
async fn token(url: &str) -> reqwest::Result<()> {
    write(url).await
}

#[retry(max = 1, idempotent)]
#[observe(read_only)]
async fn search(url: &str) -> reqwest::Result<()> {
    client().post(url).send().await?.error_for_status().map(drop)
}

#[observe(read_only)]
#[retry(max = 1, idempotent)]
fn blocking_search(url: &str) -> reqwest::Result<()> {
    flaky::blocking_client().post(url).send()?.error_for_status().map(drop)
}

#[tokio::test]
async fn its_requests_stop_no_retry_and_are_not_applied() {
    let server = Server::start().await;
    let (busy, fine) =
        (server.script("/busy", [Step::status(503)]), server.script("/", [Step::ok("")]));
    let declined = server.script("/pay", [Step::status(402)]);
    let pay = retrying!(idempotent, async || -> reqwest::Result<()> {
        search(&fine).await?;
        write(&declined).await
    });
    let reports = [
        quickly(search(&busy)).await.1,
        quickly(retrying!(max = 1, idempotent, async || token(&busy).await)).await.1,
        quickly(pay).await.1,
    ];
    assert_eq!(
        reports.map(|report| (report.waits().len(), report.may_have_applied())),
        [(1, false), (1, false), (0, false)]
    );
    let blocking = move || testing::blocking::skip_waits(|| blocking_search(&busy));
    tokio::task::spawn_blocking(blocking).await.unwrap().unwrap_err();
    assert_eq!(server.hits("/busy"), 6);
}

#[tokio::test]
async fn it_does_not_cover_a_write_beside_it() {
    let server = Server::start().await;
    let slow = server.script("/token", [Step::ok("").after(crate::support::ms(50))]);
    let url = server.script("/", [Step::ok("")]);
    let both = retrying!(idempotent, async || -> anyhow::Result<()> {
        tokio::try_join!(token(&slow), write(&url))?;
        Err(reset().into())
    });
    assert!(quickly(both).await.1.may_have_applied() && server.hits("/") == 1);
}

#[tokio::test]
async fn lose_replies_repeats_once_what_may_be_repeated() {
    let server = Server::start().await;
    let (read, written) =
        (server.script("/read", [Step::ok("")]), server.script("/write", [Step::ok("")]));
    let calls = async {
        search(&read).await?;
        retrying!(idempotent, async || write(&written).await).await
    };
    quickly(testing::lose_replies(calls)).await.0.unwrap();
    assert_eq!((server.hits("/read"), server.hits("/write")), (2, 1));
}
