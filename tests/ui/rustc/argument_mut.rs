use retry_runtime::retry;

struct Token(u32);

#[retry(idempotent)]
async fn call(mut token: Token) -> std::io::Result<u32> {
    token.0 += 1;
    Ok(token.0)
}

fn main() {}
