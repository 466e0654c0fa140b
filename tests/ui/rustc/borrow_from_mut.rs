use retry_runtime::retry;

#[retry(idempotent)]
async fn call(buffer: &mut Vec<u16>) -> std::io::Result<&[u16]> {
    buffer.clear();
    Ok(&buffer[..])
}

fn main() {}
