//! A client for a shop's API, as a user would write it.

use retry_runtime::{Breaker, Budget, Classify, Policy, retry};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::time::Duration;

#[derive(Debug, thiserror::Error, Classify)]
pub enum ShopError {
    #[error(transparent)]
    Http(#[from] reqwest::Error),
    #[error("the card was declined: {0}")]
    Declined(String),
    #[error("the order is being changed")]
    #[classify(transient)]
    Locked,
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

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Payment {
    Receipt(String),
    Declined(String),
    Locked,
}

#[derive(Clone)]
pub struct Shop {
    http: reqwest::Client,
    url: String,
    policy: Policy,
    budget: Budget,
    breaker: Breaker,
}

impl Shop {
    pub fn new(http: reqwest::Client, url: String, policy: Policy) -> Self {
        let (budget, breaker) = (Budget::new(), Breaker::new(5, Duration::from_secs(30)));
        Self { http, url, policy, budget, breaker }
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

    #[retry(policy = self.policy, budget = self.budget, breaker = self.breaker, idempotent)]
    async fn page(&self, number: u32) -> Result<Page, ShopError> {
        send(self.http.get(format!("{}/orders", self.url)).query(&[("page", number)])).await
    }

    #[retry(policy = self.policy, budget = self.budget, breaker = self.breaker, key = order.id)]
    pub async fn pay(&self, order: &Order) -> Result<String, ShopError> {
        let request = self.http.post(format!("{}/payments", self.url)).json(order);
        match send(request.header("Idempotency-Key", idempotency_key)).await? {
            Payment::Receipt(receipt) => Ok(receipt),
            Payment::Declined(reason) => Err(ShopError::Declined(reason)),
            Payment::Locked => Err(ShopError::Locked),
        }
    }
}

#[retry_runtime::observe]
async fn send<T: DeserializeOwned>(request: reqwest::RequestBuilder) -> Result<T, ShopError> {
    Ok(request.send().await?.error_for_status()?.json().await?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use flaky::{Server, Step};
    use retry_runtime::{report, testing};

    #[tokio::test]
    async fn a_throttled_payment_waits_and_a_declined_one_stops() {
        let server = Server::start().await;
        let throttled = Step::status(429).header("Retry-After", "30");
        server.script("/payments", [throttled, Step::ok(r#"{"declined": "expired"}"#)]);
        let shop = Shop::new(flaky::client(), server.url(""), Policy::DEFAULT);
        let order = Order { id: "order-1".into(), cents: 500 };

        let (result, report) = report(testing::skip_waits(shop.pay(&order))).await;

        assert!(matches!(result, Err(ShopError::Declined(_))));
        assert_eq!(report.attempts(), 2);
        assert!(report.waits()[0] >= Duration::from_secs(30));
    }
}
