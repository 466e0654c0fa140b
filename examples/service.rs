//! An axum service that builds a page from two others, within its caller's deadline.
//!
//! It hedges the price, fails over to a second endpoint for the stock, and falls back to a default.

use axum::extract::State;
use flaky::{Server, Step};
use retry_runtime::{ServerLayer, attempt, retry, time_left_header};
use std::sync::Arc;
use std::time::Duration;

struct Shop {
    http: reqwest::Client,
    prices: String,
    stock: [String; 2],
}

impl Shop {
    #[retry(hedge = "50ms", idempotent)]
    async fn price(&self) -> reqwest::Result<String> {
        self.http
            .get(&self.prices)
            .headers(time_left_header())
            .send()
            .await?
            .error_for_status()?
            .text()
            .await
    }

    #[retry(base = "10ms", idempotent)]
    async fn stock(&self) -> reqwest::Result<String> {
        let turn = attempt().map_or(0, |attempt| attempt.number as usize - 1);
        let request = self.http.get(&self.stock[turn % self.stock.len()]);
        request.headers(time_left_header()).send().await?.error_for_status()?.text().await
    }
}

async fn page(State(shop): State<Arc<Shop>>) -> Result<String, http::StatusCode> {
    let (price, stock) = tokio::join!(shop.price(), shop.stock());
    let price = price.map_err(|_| http::StatusCode::BAD_GATEWAY)?;
    Ok(format!("{price}, {}", stock.unwrap_or_else(|_| "stock unknown".into())))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    flaky::show_logs();
    let (prices, first, second) =
        (Server::start().await, Server::start().await, Server::start().await);
    let shop = Shop {
        http: flaky::client(),
        prices: prices.script("/", [Step::hang(), Step::ok("5 EUR")]),
        stock: [
            first.script("/", [Step::status(503)]),
            second.script("/", [Step::ok("3 left"), Step::hang()]),
        ],
    };
    let app = axum::Router::new()
        .route("/", axum::routing::get(page))
        .layer(ServerLayer::new().deadline(Duration::from_secs(10)))
        .with_state(Arc::new(shop));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, app).into_future());

    for expected in ["5 EUR, 3 left", "5 EUR, stock unknown"] {
        let text =
            flaky::client().get(&url).header("grpc-timeout", "1S").send().await?.text().await?;
        anyhow::ensure!(text == expected, "the page is {text:?}");
        println!("=> {text}");
    }
    Ok(())
}
