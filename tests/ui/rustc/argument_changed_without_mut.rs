use retry_runtime::retry;

#[retry(idempotent)]
async fn call(receiver: tokio::sync::mpsc::Receiver<u8>) -> std::io::Result<bool> {
    Ok(receiver.try_recv().is_ok())
}

fn main() {}
