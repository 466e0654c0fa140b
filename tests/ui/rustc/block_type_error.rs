use retry_runtime::retrying;

fn main() {
    let _ = retrying!(idempotent, async || -> std::io::Result<u8> {
        let count: u8 = "seven";
        Ok(count)
    });
}
