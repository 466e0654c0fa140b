//! Payments spelt in every way, against a server that commits and then misbehaves.

use crate::support::{ms, quickly};
use flaky::{Server, Step, client};
use futures_util::future::LocalBoxFuture;
use futures_util::{FutureExt, StreamExt, stream};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use reqwest::{Client, Method, RequestBuilder};
use retry_runtime::{IdempotencyKey, Policy, no_retry, observe, policy, retry};
use std::collections::HashMap;

const PAYMENTS: u64 = 3000;
const SPELLINGS: u64 = 11;
const QUICK: Policy = policy!(max = 3, timeout = "150ms");

#[derive(Clone, Copy)]
struct Payment<'a> {
    http: &'a Client,
    url: &'a str,
    order: u64,
}

type Paid = anyhow::Result<()>;

#[observe]
async fn send(request: RequestBuilder) -> Paid {
    let response = request.send().await?;
    anyhow::ensure!(response.status().is_success(), "{}", response.text().await?);
    Ok(())
}

/// As an SDK would: nothing in it is seen.
async fn send_unseen(request: RequestBuilder) -> Paid {
    Ok(request.send().await?.error_for_status().map(drop)?)
}

impl Payment<'_> {
    fn request(self) -> RequestBuilder {
        self.http
            .request(Method::POST, self.url)
            .query(&[("order", self.order)])
            .body(format!("o{}", self.order))
    }

    #[retry(policy = QUICK, idempotent)]
    async fn through_a_variable(self, method: &Method) -> Paid {
        let request = self.http.request(method.clone(), self.url).query(&[("order", self.order)]);
        request.body(format!("o{}", self.order)).send().await?.error_for_status()?;
        Ok(())
    }

    #[retry(policy = QUICK, idempotent)]
    async fn through_a_builder(self, request: &RequestBuilder) -> Paid {
        send(request.try_clone().unwrap()).await
    }

    #[retry(policy = QUICK, idempotent)]
    async fn executed(self) -> Paid {
        self.http.execute(self.request().build()?).await?.error_for_status()?;
        Ok(())
    }

    #[retry(policy = QUICK, idempotent)]
    async fn with_a_fresh_header(self) -> Paid {
        send(self.request().header("Idempotency-Key", rand::random::<u64>())).await
    }

    #[retry(policy = QUICK, key = key)]
    async fn keyed(self, key: IdempotencyKey, is_seen: bool) -> Paid {
        let request = self.request().header("Idempotency-Key", idempotency_key.part("pay").uuid());
        if is_seen { send(request).await } else { send_unseen(request).await }
    }

    #[retry(policy = QUICK, key = format!("key-{}", self.order))]
    async fn with_its_key_elsewhere(self) -> Paid {
        tracing::trace!(%idempotency_key);
        send(self.request()).await
    }

    #[retry(policy = QUICK, key = self.order)]
    async fn declared_unrepeatable(self) -> Paid {
        tracing::trace!(%idempotency_key);
        no_retry();
        send_unseen(self.request()).await
    }

    #[retry(policy = QUICK, key = self.order, when = |error| error.downcast_ref::<reqwest::Error>().is_some_and(|error| error.status().is_some_and(|status| status == 402)))]
    async fn guarded_by_when(self) -> Paid {
        tracing::trace!(%idempotency_key);
        send_unseen(self.request()).await
    }

    async fn pay(self) -> Paid {
        let key = IdempotencyKey::new;
        match self.order % SPELLINGS {
            0 => self.through_a_variable(&Method::POST).await,
            1 => self.through_a_builder(&self.request()).await,
            2 => self.executed().await,
            3 => self.with_a_fresh_header().await,
            4 => self.keyed(key(self.order), true).await,
            5 => self.keyed(key(self.order), false).await,
            6 => self.keyed(key(rand::random()), false).await,
            7 => self.keyed(IdempotencyKey::random(), true).await,
            8 => self.with_its_key_elsewhere().await,
            9 => self.declared_unrepeatable().await,
            _ => self.guarded_by_when().await,
        }
    }

    /// Each layer reads the receipt afterwards, which may fail too.
    #[retry(max = 7, timeout = "200ms", idempotent)]
    async fn in_layers(self, layers: u64) -> Paid {
        self.nested(layers - 1).await?;
        send(self.http.get(format!("{}receipt", self.url)).query(&[("order", self.order)])).await
    }
}

impl<'a> Payment<'a> {
    fn nested(self, layers: u64) -> LocalBoxFuture<'a, Paid> {
        // An outer layer has its own `when`, so it would repeat what only the inner one guards.
        if layers == 0 || self.order % SPELLINGS == SPELLINGS - 1 {
            self.pay().boxed_local()
        } else {
            self.in_layers(layers).boxed_local()
        }
    }
}

/// Picks from a sequence for each order, so that faults don't depend on how requests interleave.
fn by_luck(salt: u64, pick: fn(u32) -> Step) -> impl FnMut(&flaky::Request) -> Step + Send {
    let mut luck = HashMap::new();
    move |request| {
        let order: u64 = request.query.trim_start_matches("order=").parse().unwrap_or(PAYMENTS);
        pick(
            luck.entry(order)
                .or_insert_with(|| Xoshiro256PlusPlus::seed_from_u64(salt + order))
                .random_range(0..100),
        )
    }
}

#[tokio::test]
async fn no_payment_is_applied_twice_or_wrongly_denied() {
    let (server, http) = (Server::start().await, client());
    server.script("/busy", [Step::status(429)]);
    server.route(
        "/receipt",
        by_luck(PAYMENTS, |luck| {
            Step::status(if luck < 30 {
                503
            } else if luck < 40 {
                404
            } else {
                200
            })
        }),
    );
    let url = server.route(
        "/",
        by_luck(0, |luck| match luck {
            0..12 => Step::reset().charging(),
            12..16 => Step::hang().charging(),
            16..24 => Step::status(503).charging(),
            24..32 => Step::status(303).header("Location", "/busy").charging(),
            32..36 => Step::status(303).header("Location", "ftp://127.0.0.1/").charging(),
            36..42 => Step::reset(),
            42..48 => Step::status(503),
            48..58 => Step::status(429),
            58..64 => Step::status(402),
            _ => Step::ok("paid").charging(),
        }),
    );
    let pay =
        |order| quickly(Payment { http: &http, url: &url, order }.nested(order / SPELLINGS % 3));
    let results: Vec<_> = stream::iter(0..PAYMENTS)
        .map(|order| pay(order).map(move |result| (order, result)))
        .buffer_unordered(32)
        .collect()
        .await;
    tokio::time::sleep(ms(100)).await;

    let (mut cleared, mut retried) = (0, 0);
    for (order, (result, report)) in results {
        let charges = server.charges(&format!("o{order}"));
        let context =
            format!("order {order}, spelling {}: {charges} charges, {result:?}", order % SPELLINGS);
        assert!(charges <= 1 && (charges == 1 || result.is_err()), "{context}");
        assert!(charges == 0 || report.may_have_applied(), "{context}");
        cleared += usize::from(!report.may_have_applied());
        retried += usize::from(result.is_ok() && !report.waits().is_empty());
    }
    assert!(cleared > 50 && retried > 200, "both must be common: {cleared}, {retried}");
}
