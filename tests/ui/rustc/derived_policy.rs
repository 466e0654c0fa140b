use retry_runtime::{Policy, policy};

const API: Policy = policy!(deadline = "10s");
const UPLOADS: Policy = policy!(API, timeout = "30s");

fn main() {
    let _ = UPLOADS;
}
