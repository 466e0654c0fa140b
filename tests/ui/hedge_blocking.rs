use retry_runtime::retry;

#[retry(idempotent, hedge = 50)]
fn read() -> std::io::Result<()> {
    Ok(())
}

fn main() {}
