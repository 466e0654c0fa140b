//! These need a server, which `.ci/mariadb` starts on loopback.

use crate::judged;
use sqlx::{AssertSqlSafe, Connection, MySqlConnection};

async fn connect(user: &str) -> sqlx::Result<MySqlConnection> {
    let port = std::env::var("MARIADB_PORT").expect("`.ci/mariadb` sets it");
    MySqlConnection::connect(&format!("mysql://{user}@127.0.0.1:{port}/test?ssl-mode=disabled"))
        .await
}

async fn run(connection: &mut MySqlConnection, sql: &str) -> sqlx::Result<()> {
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(connection).await.map(drop)
}

async fn failing(number: u16, user: &str, sql: &str) -> sqlx::Result<()> {
    let result = async { run(&mut connect(user).await?, sql).await }.await;
    let error = result.as_ref().unwrap_err().as_database_error().unwrap();
    assert_eq!(error.downcast_ref::<sqlx::mysql::MySqlDatabaseError>().number(), number);
    result
}

#[tokio::test]
#[ignore = "needs MariaDB"]
async fn errors_are_judged_by_their_number() {
    let root = &mut connect("root").await.unwrap();
    let setup = "CREATE TABLE counters (count int UNIQUE); INSERT INTO counters VALUES (0);
        CREATE USER app@localhost, single@localhost; ALTER USER single@localhost WITH MAX_USER_CONNECTIONS 1";
    run(root, setup).await.unwrap();
    let update = "SET innodb_lock_wait_timeout = 0; UPDATE counters SET count = 1";
    let _only = connect("single").await.unwrap();
    let cases = [
        ("DO 0", 1062, "app", "INSERT INTO counters VALUES (0)", 1),
        ("DO 0", 1927, "app", "KILL CONNECTION_ID()", 2),
        ("DO 0", 1226, "single", "DO 0", 2),
        ("DO 0", 1045, "app:wrong", "DO 0", 1),
        ("BEGIN; SELECT * FROM counters FOR UPDATE", 1205, "app", update, 2),
        ("ROLLBACK; SET GLOBAL read_only = ON", 1290, "app", update, 2),
        (
            "SET GLOBAL read_only = OFF, GLOBAL max_allowed_packet = 16384",
            1153,
            "app",
            &format!("DO '{}'", "x".repeat(17_000)),
            1,
        ),
    ];
    for (before, number, user, sql, attempts) in cases {
        run(root, before).await.unwrap();
        assert_eq!(
            judged!(sqlx::Error, failing(number, user, sql).await),
            (attempts, None),
            "{number}"
        );
    }
}
