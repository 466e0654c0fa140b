//! A client for a model API that checks the status itself, and keeps the server's message.
//!
//! It needs no `when`, no `deadline` and no budget of its own. The server's times are short here.

use flaky::{Server, Step};
use retry_runtime::{Classify, retry};
use std::time::Duration;

#[derive(Debug, thiserror::Error, Classify)]
enum ModelError {
    #[error(transparent)]
    Http(#[from] reqwest::Error),
    #[error("the API answered {status}")]
    Api { status: u16, body: String },
}

#[retry(idempotent = "a second completion only costs tokens")]
async fn complete(http: &reqwest::Client, url: &str, prompt: &str) -> Result<String, ModelError> {
    let response = http.post(url).json(&serde_json::json!({ "prompt": prompt })).send().await?;
    let status = response.status();
    if !status.is_success() {
        return Err(ModelError::Api { status: status.as_u16(), body: response.text().await? });
    }
    Ok(response.text().await?)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    flaky::show_logs();
    let (server, http) = (Server::start().await, flaky::client());

    let limited = Step::status(429)
        .header("x-ratelimit-remaining-tokens", "0")
        .header("x-ratelimit-reset-tokens", "200ms");
    let slow = Step::ok("Hello!").after(Duration::from_millis(900));
    let url = server.script("/busy", [limited, Step::status(529).body("overloaded"), slow]);
    let answer = complete(&http, &url, "Hi").await?;
    anyhow::ensure!(answer == "Hello!" && server.hits("/busy") == 3);
    println!("=> {answer}");

    let url = server.script("/locked", [Step::status(401).body("invalid API key")]);
    let Err(ModelError::Api { status: 401, body }) = complete(&http, &url, "Hi").await else {
        anyhow::bail!("expected a 401");
    };
    anyhow::ensure!(server.hits("/locked") == 1);
    println!("=> {body}, after one request");
    Ok(())
}
