use retry_runtime::retry;

use tokio::sync::mpsc::{Receiver, Sender};

#[retry(idempotent)]
pub async fn drain(sender: Sender<u8>, receiver: &mut Receiver<u8>) -> std::io::Result<()> {
    drop(sender);
    while receiver.recv().await.is_some() {}
    Ok(())
}

fn main() {}
