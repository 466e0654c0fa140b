use retry_runtime::retry;

struct Token(u32);

#[retry(idempotent)]
async fn call(token: Token) -> std::io::Result<()> {
    drop(token);
    Ok(())
}

fn main() {}
