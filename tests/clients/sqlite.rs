use crate::{judged, quickly};
use retry_runtime::{Stop, retry, retrying};
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions};
use sqlx::{Connection, SqlitePool};
use std::time::Duration;

async fn database(name: &str, connections: u32) -> SqlitePool {
    let path = format!("{}/{name}.sqlite", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, "").unwrap();
    let options = SqliteConnectOptions::new().filename(path).busy_timeout(Duration::ZERO);
    let pool = SqlitePoolOptions::new()
        .max_connections(connections)
        .acquire_timeout(Duration::from_secs(1));
    let pool = pool.connect_with(options).await.unwrap();
    sqlx::query("CREATE TABLE rows (id INTEGER UNIQUE); INSERT INTO rows VALUES (1)")
        .execute(&pool)
        .await
        .unwrap();
    pool
}

#[tokio::test]
async fn a_busy_database_and_a_full_pool_are_retried_and_mistakes_are_not() {
    let pool = database("verdicts", 2).await;
    for sql in ["INSERT INTO rows VALUES (1)", "SELECT nothing"] {
        assert_eq!(judged!(sqlx::Error, sqlx::query(sql).execute(&pool).await), (1, None), "{sql}");
    }
    assert_eq!(
        judged!(sqlx::Error, sqlx::query("SELECT 1 WHERE 0").fetch_one(&pool).await.map(drop)),
        (1, None)
    );
    let _writing = pool.begin_with("BEGIN IMMEDIATE").await.unwrap();
    assert_eq!(
        judged!(sqlx::Error, sqlx::query("DELETE FROM rows").execute(&pool).await),
        (2, None)
    );
    let _last = pool.acquire().await.unwrap();
    assert_eq!(judged!(sqlx::Error, pool.acquire().await), (2, None));
}

#[tokio::test]
async fn a_commit_is_repeated_only_if_it_was_refused() {
    #[retry(max = 1, idempotent)]
    async fn insert(pool: &SqlitePool) -> anyhow::Result<()> {
        let mut transaction = pool.begin().await?;
        sqlx::query("INSERT INTO rows VALUES (NULL)").execute(&mut *transaction).await?;
        transaction.commit().await?;
        Err(std::io::Error::from(std::io::ErrorKind::ConnectionReset).into())
    }
    let pool = database("commits", 3).await;
    let mut reading = pool.begin().await.unwrap();
    sqlx::query("SELECT * FROM rows").fetch_all(&mut *reading).await.unwrap();
    let (_, report) = quickly(insert(&pool)).await;
    assert_eq!((report.stop(), report.may_have_applied()), (Some(Stop::Attempts), false));

    let pool = database("committed", 1).await;
    let (_, report) = quickly(insert(&pool)).await;
    assert_eq!((report.stop(), report.may_have_applied()), (Some(Stop::Unrepeatable), true));
}

#[tokio::test]
async fn a_commit_has_a_key_only_where_key_in_says_so_and_a_savepoint_is_no_write() {
    async fn store(connection: &mut sqlx::SqliteConnection, key: &str) -> sqlx::Result<()> {
        sqlx::query("INSERT OR IGNORE INTO rows VALUES (?)")
            .bind(key)
            .execute(connection)
            .await
            .map(drop)
    }
    let lost = || Err(sqlx::Error::Io(std::io::ErrorKind::ConnectionReset.into()));
    let pool = &database("keys", 1).await;
    let unstated = retrying!(max = 1, key = pool.size(), async || -> sqlx::Result<()> {
        let mut transaction = pool.begin().await?;
        store(&mut transaction, idempotency_key.as_ref()).await?;
        transaction.commit().await?;
        lost()
    });
    let stated = retrying!(
        max = 1,
        key = pool.size(),
        key_in = transaction,
        async || -> sqlx::Result<()> {
            let key = idempotency_key.to_string();
            pool.acquire()
                .await?
                .transaction(|tx| Box::pin(async move { store(tx, &key).await }))
                .await?;
            lost()
        }
    );
    let in_a_closure = retrying!(max = 1, idempotent, async || -> sqlx::Result<()> {
        let mut connection = pool.acquire().await?;
        connection.transaction(|tx| Box::pin(store(tx, "a"))).await?;
        lost()
    });
    let rolled_back = retrying!(max = 1, idempotent, async || -> sqlx::Result<()> {
        pool.acquire().await?.transaction(|_| Box::pin(async move { lost() })).await
    });
    let savepoint = retrying!(max = 1, idempotent, async || -> sqlx::Result<()> {
        let mut transaction = pool.begin().await?;
        transaction.begin().await?.commit().await?;
        lost()
    });
    let reports = [
        quickly(unstated).await.1,
        quickly(stated).await.1,
        quickly(in_a_closure).await.1,
        quickly(rolled_back).await.1,
        quickly(savepoint).await.1,
    ];
    assert_eq!(
        reports.map(|report| (report.attempts(), report.may_have_applied())),
        [(1, true), (2, true), (1, true), (2, false), (2, false)]
    );
}
