//! A client for a shop's API, as a user would write it.

use reqwest::{Method, StatusCode};
use retry_runtime::{Classify, Policy, observe, retry};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::OnceCell;

#[derive(Debug, thiserror::Error, Classify)]
pub enum ShopError {
    #[error(transparent)]
    Http(#[from] reqwest::Error),
    #[error("the shop answered {0}: {1}")]
    Api(StatusCode, String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Order {
    pub id: String,
    pub cents: u64,
}

#[derive(Deserialize)]
struct Page {
    orders: Vec<Order>,
    next: Option<u32>,
}

pub struct Shop {
    http: reqwest::Client,
    url: String,
    policy: Policy,
    token: OnceCell<String>,
}

impl Shop {
    pub fn new(http: reqwest::Client, url: String, policy: Policy) -> Self {
        Self { http, url, policy, token: OnceCell::new() }
    }

    /// Each page is retried by itself, so a fault on the last one doesn't fetch the others again.
    pub async fn orders(&self) -> Result<Vec<Order>, ShopError> {
        let (mut orders, mut next) = (Vec::new(), Some(1));
        while let Some(number) = next {
            let page = self.page(number).await?;
            orders.extend(page.orders);
            next = page.next;
        }
        Ok(orders)
    }

    #[retry(policy = self.policy, idempotent)]
    async fn page(&self, number: u32) -> Result<Page, ShopError> {
        send(self.request(Method::GET, "orders").await?.query(&[("page", number)])).await
    }

    #[retry(policy = self.policy, idempotent = "a search only reads")]
    pub async fn search(&self, text: &str) -> Result<Vec<Order>, ShopError> {
        send(self.request(Method::POST, "search").await?.json(&json!({ "text": text }))).await
    }

    #[retry(policy = self.policy, key = order.id)]
    pub async fn pay(&self, order: &Order) -> Result<String, ShopError> {
        let request = self.request(Method::POST, "payments").await?.json(order);
        send(request.header("Idempotency-Key", idempotency_key)).await
    }

    /// The shop takes no key here, so this is not retried, and nor is a call that has made it.
    pub async fn email(&self, order: &Order) -> Result<String, ShopError> {
        send(self.request(Method::POST, "emails").await?.json(order)).await
    }

    async fn request(
        &self,
        method: Method,
        path: &str,
    ) -> Result<reqwest::RequestBuilder, ShopError> {
        let token = self.token.get_or_try_init(|| self.log_in()).await?;
        Ok(self.http.request(method, format!("{}/{path}", self.url)).bearer_auth(token))
    }

    #[observe(read_only)]
    async fn log_in(&self) -> Result<String, ShopError> {
        let request = self.http.post(format!("{}/oauth/token", self.url));
        send(request.json(&json!({ "grant_type": "client_credentials" }))).await
    }
}

#[observe]
async fn send<T: DeserializeOwned>(request: reqwest::RequestBuilder) -> Result<T, ShopError> {
    let response = request.send().await?;
    match response.status() {
        status if status.is_success() => Ok(response.json().await?),
        status => Err(ShopError::Api(status, response.text().await?)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use flaky::{Server, Step};
    use retry_runtime::{report, retrying, testing};

    /// Each path fails once, and the token is still to be fetched.
    async fn shop() -> (Server, Shop, Order) {
        let server = Server::start().await;
        let answers = [
            ("/oauth/token", r#""secret""#),
            ("/orders", r#"{"orders": []}"#),
            ("/search", "[]"),
            ("/payments", r#""thank you""#),
            ("/emails", r#""sent""#),
        ];
        for (path, answer) in answers {
            server.script(path, [Step::status(503).body("try later"), Step::ok(answer)]);
        }
        let shop = Shop::new(flaky::client(), server.url(""), Policy::DEFAULT);
        (server, shop, Order { id: "order-1".into(), cents: 500 })
    }

    #[tokio::test]
    async fn every_safe_call_is_retried() {
        testing::skip_waits(async {
            let (_server, first, _) = shop().await;
            first.orders().await.unwrap();
            let (_server, second, _) = shop().await;
            second.search("tea").await.unwrap();
            let (_server, third, order) = shop().await;
            third.pay(&order).await.unwrap();
        })
        .await;
    }

    #[tokio::test]
    async fn an_email_is_not() {
        let (server, shop, order) = shop().await;
        let checkout = retrying!(idempotent, async || -> Result<_, ShopError> {
            shop.pay(&order).await?;
            shop.email(&order).await
        });
        assert!(testing::skip_waits(checkout).await.is_err());
        assert_eq!(server.hits("/emails"), 1);
    }

    #[tokio::test]
    async fn a_throttled_payment_waits_and_a_declined_one_is_known_to_be_unpaid() {
        let (server, shop, order) = shop().await;
        server.script("/oauth/token", [Step::ok(r#""secret""#)]);
        let throttled = Step::status(429).header("Retry-After", "30");
        server.script("/payments", [throttled, Step::status(402).body("expired")]);

        let (result, report) = report(testing::skip_waits(shop.pay(&order))).await;

        assert!(matches!(result, Err(ShopError::Api(_, text)) if text == "expired"));
        assert!(report.waits()[0].as_secs() >= 30 && !report.may_have_applied());
    }
}
