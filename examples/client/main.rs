//! Lists a flaky shop's orders and pays each one. Give a policy file to replace `retry.toml`.

mod shop;

use anyhow::{Context, ensure};
use flaky::{Server, Step};
use retry_runtime::Policy;
use shop::Shop;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let default = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/client/retry.toml");
    let path = std::env::args().nth(1).unwrap_or_else(|| default.to_owned());
    let text = std::fs::read_to_string(&path).with_context(|| format!("can't read {path}"))?;
    let policy: Policy =
        toml::from_str(&text).with_context(|| format!("{path} is not a policy"))?;
    println!("{policy:?}");

    flaky::show_logs();
    let server = flaky_shop().await;
    let shop = Shop::new(flaky::client(), server.url(""), policy);
    println!("=> found {:?}", shop.search("tea").await?);
    for order in shop.orders().await? {
        let receipt = shop.pay(&order).await?;
        let charges = server.charges(&serde_json::to_string(&order)?);
        ensure!(charges == 1, "{} was charged {charges} times", order.id);
        shop.email(&order).await?;
        println!("=> {} is paid: {receipt}", order.id);
    }
    Ok(())
}

async fn flaky_shop() -> Server {
    let server = Server::start().await;
    let first = Step::ok(r#"{"orders": [{"id": "order-1", "cents": 500}], "next": 2}"#);
    let second = Step::ok(r#"{"orders": [{"id": "order-2", "cents": 1999}]}"#);
    server.script("/orders", [first, Step::status(502), second.clone().cut(), second]);
    server.script("/oauth/token", [Step::status(503), Step::ok(r#""secret""#)]);
    server.script("/search", [Step::reset(), Step::ok(r#"[{"id": "order-1", "cents": 500}]"#)]);
    server.script("/emails", [Step::ok(r#""sent""#)]);
    let paid = Step::ok(r#""thank you""#).charging();
    let locked = Step::status(503).body("the order is being changed");
    server.script("/payments", [Step::reset().charging(), paid.clone(), locked, paid]);
    server
}
