use retry_runtime::retry;

#[retry(idempotent)]
async fn call(buffer: &mut Vec<u8>) -> std::io::Result<&[u8]> {
    buffer.clear();
    Ok(&buffer[..])
}

fn main() {}
