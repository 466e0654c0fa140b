use retry_runtime::retry;

#[retry(idempotent, hedge)]
async fn read(count: &mut u32) -> std::io::Result<u32> {
    Ok(std::mem::take(count))
}

fn main() {}
