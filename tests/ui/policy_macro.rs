use retry_runtime::{Policy, policy};

const API: Policy = policy!(timeout = "6m", idempotent);

fn main() {
    let _ = API;
}
