use retry_runtime::retry;

#[retry(idempotent)]
pub fn read() -> impl Future<Output = std::io::Result<String>> {
    tokio::fs::read_to_string("settings")
}

fn main() {}
