//! A small SDK, with one source for every executor and for browsers.

use anyhow::Context;
use reqwest::{Client, Method};
use retry_runtime::{Policy, client_builder, observe, retry};

pub struct Shop {
    http: Client,
    url: String,
    policy: Policy,
}

impl Shop {
    pub fn new(url: &str, policy: Policy) -> reqwest::Result<Self> {
        Ok(Self { http: client_builder().build()?, url: url.to_owned(), policy })
    }

    #[retry(policy = self.policy, idempotent)]
    pub async fn stock(&self) -> reqwest::Result<u32> {
        self.http.get(&self.url).send().await?.error_for_status()?.json().await
    }

    #[retry(policy = self.policy, key = order)]
    pub async fn pay(&self, order: &str) -> anyhow::Result<u32> {
        let request = self.http.post(&self.url).header("Idempotency-Key", idempotency_key);
        let response = request.json(order).send().await.context("paying")?;
        Ok(response.error_for_status()?.json().await?)
    }

    /// The claim is wrong for a POST, which only shows at run time.
    #[retry(policy = self.policy, idempotent)]
    pub async fn call(&self, method: Method) -> anyhow::Result<String> {
        self.text(method).await.context("calling the shop")
    }

    #[observe]
    async fn text(&self, method: Method) -> reqwest::Result<String> {
        self.http.request(method, &self.url).send().await?.error_for_status()?.text().await
    }
}
