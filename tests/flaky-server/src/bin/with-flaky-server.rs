//! Runs a command beside the server, for tests that can't start one, as in a browser.
//!
//! The command finds the server's URL in `FLAKY_SERVER`. `/script?any-name,503,reset,200` answers with
//! those steps in turn, and `/keys` with the same query lists the key of each request so far.

use flaky::{Request, Server, Step};
use std::collections::HashMap;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

fn step(name: &str, request: &Request) -> Step {
    match name {
        "reset" => Step::reset(),
        "hang" => Step::hang(),
        "cut" => Step::ok("[1, 2, 3]").cut(),
        "stall" => Step::ok("[1, 2, 3]").stalled(),
        "garbage" => Step::ok("<html>"),
        "redirect" => Step::status(303).header("Location", format!("/script?{}", request.query)),
        "wait-1s" => Step::status(429).header("Retry-After", "1"),
        status => Step::status(status.parse().unwrap_or(400)).body("17"),
    }
}

/// Lets a page from another origin read the answer.
fn shared(step: Step) -> Step {
    step.header("Access-Control-Allow-Origin", "*")
        .header("Access-Control-Allow-Headers", "*")
        .header("Access-Control-Expose-Headers", "Retry-After")
        .header("Cache-Control", "no-store")
        // A browser sends a request again by itself if a connection that it has used before fails.
        .header("Connection", "close")
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::io::Result<ExitCode> {
    let server = Server::start().await;
    let keys: Arc<Mutex<HashMap<String, Vec<String>>>> = Arc::default();
    let noted = Arc::clone(&keys);
    server.route("/script", move |request| {
        if request.header("Access-Control-Request-Method").is_some() {
            return shared(Step::ok(""));
        }
        let mut noted = noted.lock().unwrap();
        let keys = noted.entry(request.query.clone()).or_default();
        keys.push(request.header("Idempotency-Key").unwrap_or("-").to_owned());
        shared(step(request.query.split(',').take(keys.len() + 1).last().unwrap(), request))
    });
    server.route("/keys", move |request| {
        shared(Step::ok(keys.lock().unwrap().entry(request.query.clone()).or_default().join(" ")))
    });

    let mut arguments = std::env::args().skip(1);
    let mut command = tokio::process::Command::new(arguments.next().expect("a command"));
    let status = command.args(arguments).env("FLAKY_SERVER", server.url("")).status().await?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
