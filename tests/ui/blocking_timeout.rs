use retry_runtime::retry;

#[retry(timeout = "5s", idempotent)]
pub fn read() -> std::io::Result<String> {
    std::fs::read_to_string("settings")
}

fn main() {}
