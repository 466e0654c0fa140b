use retry_runtime::retry;

#[retry(policy = retry_runtime::Policy::DEFAULT, max = 2, idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
