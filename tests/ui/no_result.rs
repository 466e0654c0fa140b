use retry_runtime::retry;

#[retry(idempotent)]
async fn call() {
    tokio::task::yield_now().await;
}

fn main() {}
