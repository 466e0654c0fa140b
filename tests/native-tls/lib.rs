//! Runs `tests/behaviour/faults/tls.rs` with native-tls as the client.

#![cfg(test)]

#[path = "../behaviour/faults/checks.rs"]
mod checks;
#[path = "../behaviour/faults/tls.rs"]
mod tls;

fn tls_client() -> reqwest::ClientBuilder {
    flaky::client_builder().tls_backend_native()
}
