use retry_runtime::retry;

#[retry(cap = "soon", idempotent)]
async fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
