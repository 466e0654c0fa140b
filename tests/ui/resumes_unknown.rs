use retry_runtime::retry;

#[retry(resumes = [output], idempotent)]
pub async fn copy(_out: &mut std::fs::File) -> std::io::Result<()> {
    Ok(())
}

fn main() {}
