use retry_runtime::retry;

use std::fs::File;
use std::io::{Read, Result};

#[retry(idempotent)]
pub async fn every_kind(
    upload: &mut (impl tokio::io::AsyncRead + Unpin),
    file: File,
    lent: &File,
    counted: std::sync::Arc<File>,
    bytes: &mut Vec<u8>,
    maybe: Option<&mut dyn Read>,
    rows: &mut impl Iterator<Item = u8>,
    events: std::pin::Pin<&mut impl futures_util::Stream>,
) -> Result<()> {
    let _ = (&upload, &file, &lent, &counted, &bytes, &maybe, &rows, &events);
    Ok(())
}

fn main() {}
