use retry_runtime::{Breaker, retry};

#[retry(breaker = breaker, on_interrupt = none, idempotent)]
async fn ping(breaker: &Breaker) -> std::io::Result<()> {
    println!("{breaker:?}");
    Ok(())
}

fn main() {}
