//! These need a server, which `.ci/postgres` starts on loopback.

use crate::{judged, quickly};
use retry_runtime::{Stop, retry};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use std::process::Command;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

fn port() -> u16 {
    std::env::var("POSTGRES_PORT").expect("`.ci/postgres` sets it").parse().unwrap()
}

async fn connect(port: u16) -> sqlx::Result<PgConnection> {
    PgConnection::connect(&format!("postgres://postgres@127.0.0.1:{port}/postgres?sslmode=disable"))
        .await
}

async fn run(connection: &mut PgConnection, sql: &str) -> sqlx::Result<()> {
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(connection).await.map(drop)
}

fn having(code: &str, result: sqlx::Result<()>) -> sqlx::Result<()> {
    assert_eq!(result.as_ref().unwrap_err().as_database_error().unwrap().code().unwrap(), code);
    result
}

async fn conflict() -> sqlx::Result<()> {
    let (mut first, mut second) = (connect(port()).await?, connect(port()).await?);
    run(&mut first, "BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT * FROM counters").await?;
    run(&mut second, "UPDATE counters SET count = count + 1").await?;
    having("40001", run(&mut first, "UPDATE counters SET count = count + 1").await)
}

async fn deadlock() -> sqlx::Result<()> {
    let (mut first, mut second) = (connect(port()).await?, connect(port()).await?);
    let lock = |id| format!("SELECT pg_advisory_xact_lock({id})");
    run(&mut first, &format!("SET deadlock_timeout = 50; BEGIN; {}", lock(1))).await?;
    run(&mut second, &format!("SET deadlock_timeout = 50; BEGIN; {}", lock(2))).await?;
    let (theirs, ours) = (lock(2), lock(1));
    let results = tokio::join!(run(&mut first, &theirs), run(&mut second, &ours));
    having("40P01", results.0.and(results.1))
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn conflicts_are_retried_and_mistakes_are_not() {
    let mut connection = connect(port()).await.unwrap();
    run(
        &mut connection,
        "CREATE TABLE counters (count int UNIQUE); INSERT INTO counters VALUES (0)",
    )
    .await
    .unwrap();
    assert_eq!(judged!(sqlx::Error, conflict().await), (2, None));
    assert_eq!(judged!(sqlx::Error, deadlock().await), (2, None));
    for sql in
        ["INSERT INTO counters SELECT * FROM counters", "SELECT convert_from('\\xff', 'UTF8')"]
    {
        assert_eq!(judged!(sqlx::Error, run(&mut connection, sql).await), (1, None), "{sql}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_restart_is_ridden_out() {
    #[retry(max = 50, base = "100ms", backoff = fixed, idempotent)]
    async fn wait(restart: &mut Option<Command>) -> sqlx::Result<()> {
        let mut connection = connect(port()).await?;
        let Some(mut restart) = restart.take() else { return Ok(()) };
        let restart = async {
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
            assert!(
                tokio::task::spawn_blocking(move || restart.status())
                    .await
                    .unwrap()
                    .unwrap()
                    .success()
            );
        };
        having("57P01", tokio::join!(run(&mut connection, "SELECT pg_sleep(60)"), restart).0)
    }
    let mut restart = Command::new("bash");
    restart.args(["-c", &std::env::var("POSTGRES_RESTART").unwrap()]);
    let (result, report) = retry_runtime::report(wait(&mut Some(restart))).await;
    assert!(result.is_ok() && report.attempts() > 1, "{report:?}");
}

/// Passes everything on, but hangs up in place of the answer to a COMMIT.
async fn lose_commits() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let own = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut server = TcpStream::connect(("127.0.0.1", port())).await.unwrap();
            let (mut up, mut down) = (vec![0; 8192], vec![0; 8192]);
            loop {
                tokio::select! {
                    Ok(read @ 1..) = client.read(&mut up) => server.write_all(&up[..read]).await.unwrap(),
                    Ok(read @ 1..) = server.read(&mut down) => {
                        if down[..read].windows(6).any(|word| word == b"COMMIT") {
                            break;
                        }
                        client.write_all(&down[..read]).await.unwrap();
                    }
                    else => break,
                }
            }
        }
    });
    own
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_commit_whose_answer_is_lost_is_not_repeated() {
    #[retry(idempotent)]
    async fn insert(port: u16) -> anyhow::Result<()> {
        let mut connection = connect(port).await?;
        let mut transaction = connection.begin().await?;
        sqlx::query("INSERT INTO payments VALUES (1)").execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }
    let mut connection = connect(port()).await.unwrap();
    run(&mut connection, "CREATE TABLE payments (id int)").await.unwrap();
    let (result, report) = quickly(insert(lose_commits().await)).await;
    let rows: i64 = sqlx::query_scalar("SELECT count(*) FROM payments")
        .fetch_one(&mut connection)
        .await
        .unwrap();
    assert_eq!((result.is_err(), rows), (true, 1));
    assert_eq!((report.stop(), report.may_have_applied()), (Some(Stop::Unrepeatable), true));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_transaction_in_a_closure_is_a_write_too() {
    #[retry(idempotent)]
    async fn insert(port: u16) -> sqlx::Result<()> {
        let mut connection = connect(port).await?;
        connection.transaction(|tx| Box::pin(run(tx, "INSERT INTO refunds VALUES (1)"))).await
    }
    let mut connection = connect(port()).await.unwrap();
    run(&mut connection, "CREATE TABLE refunds (id int)").await.unwrap();
    let (result, report) = quickly(insert(lose_commits().await)).await;
    let count = sqlx::query_scalar::<_, i64>("SELECT count(*) FROM refunds");
    assert_eq!((result.is_err(), count.fetch_one(&mut connection).await.unwrap()), (true, 1));
    assert!(report.may_have_applied());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_full_pgbouncer_is_retried_and_a_wrong_login_is_not() {
    let port = std::env::var("PGBOUNCER_PORT").unwrap().parse().unwrap();
    let query =
        async || having("08P01", async { run(&mut connect(port).await?, "SELECT 1").await }.await);
    let stranger = format!("postgres://stranger@127.0.0.1:{port}/postgres?sslmode=disable");
    assert_eq!(
        judged!(sqlx::Error, having("08P01", PgConnection::connect(&stranger).await.map(drop))),
        (1, None)
    );
    let mut first = connect(port).await.unwrap();
    run(&mut first, "BEGIN").await.unwrap();
    assert_eq!(judged!(sqlx::Error, query().await), (2, None), "no server connection is free");
    let _others = (connect(port).await.unwrap(), connect(port).await.unwrap());
    assert_eq!(judged!(sqlx::Error, query().await), (2, None), "no client may connect");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_pool_that_drops_read_only_connections_gets_over_a_failover() {
    let write =
        async |connection: &mut PgConnection| run(connection, "CREATE TEMP TABLE notes ()").await;
    let demote = "SET default_transaction_read_only = on";
    let mut demoted = connect(port()).await.unwrap();
    run(&mut demoted, demote).await.unwrap();
    assert_eq!(judged!(sqlx::Error, having("25006", write(&mut demoted).await)), (2, None));

    let is_writable = "SELECT current_setting('transaction_read_only') = 'off'";
    let pool = sqlx::postgres::PgPoolOptions::new().max_connections(1).before_acquire(
        move |connection, _| Box::pin(sqlx::query_scalar(is_writable).fetch_one(connection)),
    );
    let pool =
        pool.connect(&format!("postgres://postgres@127.0.0.1:{}/postgres", port())).await.unwrap();
    run(&mut pool.acquire().await.unwrap(), demote).await.unwrap();
    write(&mut pool.acquire().await.unwrap()).await.unwrap();
}
