use retry_runtime::retry;

#[retry(idempotent)]
fn call() -> std::io::Result<()> {
    Ok(())
}

fn main() {
    call().unwrap();
}
