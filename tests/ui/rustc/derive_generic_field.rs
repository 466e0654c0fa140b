use retry_runtime::{Classify, retry};

#[derive(Classify)]
enum Error<E> {
    Inner(E),
}

#[retry(on_interrupt = |_| todo!(), idempotent)]
async fn call() -> Result<(), Error<String>> {
    Ok(())
}

fn main() {}
