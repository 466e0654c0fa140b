#[retry_runtime::retry(idempotent)]
struct Client;

fn main() {
    let _ = Client;
}
