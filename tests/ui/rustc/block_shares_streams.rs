use retry_runtime::retrying;

use std::io::{Result, Write};

fn main() {
    let (mut out, mut rows, mut resumed) = (Vec::<u8>::new(), 1..9, std::io::sink());
    let _ = retrying!(idempotent, || out.write_all(b"data"));
    let _ = retrying!(idempotent, resumes = [resumed], || resumed.write_all(b"data"));
    let _ = retrying!(idempotent, || -> Result<_> { Ok(rows.len()) });
    rows.next();
}
