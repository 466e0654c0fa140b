use retry_runtime::{Policy, policy};

const API: Policy = policy!(timeout = "2m", idempotent);

fn main() {
    let _ = API;
}
