use retry_runtime::retrying;

fn main() {
    let mut rows = 1..9;
    let _ = retrying!(idempotent, || -> std::io::Result<Option<u8>> { Ok(rows.next()) });
}
