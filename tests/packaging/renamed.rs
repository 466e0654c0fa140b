//! The dependency under another name, and without any feature.

#![forbid(unsafe_code)]
#![deny(warnings)]

use retries::{Classify, Policy, policy, retry};

const QUICK: Policy = policy!(base = "1ms");

#[derive(Debug, Classify)]
#[classify(crate = retries, transient)]
struct Busy;

#[retry(crate = retries, policy = QUICK, on_interrupt = |_| Busy, key = order)]
async fn write(order: String) -> Result<String, Busy> {
    let is_third = retries::attempt().is_some_and(|attempt| attempt.number == 3);
    is_third.then(|| order + idempotency_key.as_str()).ok_or(Busy)
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    assert_eq!(write("17".into()).await.unwrap(), "1717");
    println!("the renamed dependency ran");
}
