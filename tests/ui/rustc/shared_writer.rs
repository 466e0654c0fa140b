use retry_runtime::retry;

#[retry(idempotent)]
pub async fn download(out: &mut (impl tokio::io::AsyncWrite + Unpin)) -> std::io::Result<()> {
    tokio::io::AsyncWriteExt::write_all(out, b"data").await
}

fn main() {}
