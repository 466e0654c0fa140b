//! Payments spelt in every way, against a server that commits and then misbehaves.

use crate::support::{ms, quickly};
use flaky::{Server, Step, client};
use futures_util::future::LocalBoxFuture;
use futures_util::{FutureExt, StreamExt, stream};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use reqwest::{Client, Method, RequestBuilder};
use retry_runtime::{IdempotencyKey, Policy, Stop, no_retry, observe, policy, retry};
use std::collections::HashMap;

const PAYMENTS: u64 = 3000;
const SPELLINGS: u64 = 20;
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

    /// The order's number is in every request, and the key field only in the last.
    #[retry(policy = QUICK, key = self.order)]
    async fn after_an_email(self) -> Paid {
        send(self.request().body(format!("mail {}", self.order))).await?;
        send(self.request().header("Idempotency-Key", idempotency_key)).await
    }

    #[retry(policy = QUICK, key = self.order)]
    async fn with_its_key_in_the_query(self) -> Paid {
        tracing::trace!(%idempotency_key);
        send(self.request()).await
    }

    #[retry(policy = QUICK, idempotent)]
    async fn through_a_match(self) -> Paid {
        let request = self.request();
        match self.url.get(..4) {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
        .send()
        .await?
        .error_for_status()?;
        Ok(())
    }

    #[retry(policy = QUICK, idempotent = "a token")]
    async fn under_a_reason(self) -> Paid {
        send(self.request().header("Idempotency-Key", rand::random::<u64>())).await
    }

    #[observe(read_only)]
    async fn token(self) -> Paid {
        send(self.http.post(format!("{}receipt", self.url)).query(&[("order", self.order)])).await
    }

    #[retry(policy = QUICK, key = self.order)]
    async fn after_a_token(self) -> Paid {
        self.token().await?;
        send(self.request().header("Idempotency-Key", idempotency_key)).await
    }

    /// Its backups start while it still only reads.
    #[retry(policy = QUICK, hedge = "1ms", idempotent)]
    async fn hedged(self) -> Paid {
        tokio::time::sleep(ms(self.order % 7)).await;
        send(self.request()).await
    }

    #[cfg(feature = "clients")]
    async fn in_a_layer(self, is_tower: bool) -> Paid {
        use retry_runtime::{RetryLayer, RetryMiddleware};
        use tower::{Layer, ServiceExt};
        let (http, request) = (self.http.clone(), self.request().build()?);
        let status = if is_tower {
            let request =
                http::Request::post(request.url().as_str()).body(format!("o{}", self.order))?;
            let forward = tower::service_fn(move |request: http::Request<String>| {
                http.execute(request.try_into().unwrap()).map(|sent| sent.map(http::Response::from))
            });
            let service = RetryLayer::new(QUICK).layer(forward);
            service.oneshot(request).await.map_err(anyhow::Error::from_boxed)?.status()
        } else {
            let http =
                reqwest_middleware::ClientBuilder::new(http).with(RetryMiddleware::new(QUICK));
            http.build().execute(request).await?.status()
        };
        anyhow::ensure!(status.is_success());
        Ok(())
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
            10 => self.after_an_email().await,
            11 => self.with_its_key_in_the_query().await,
            12 => self.through_a_match().await,
            13 => self.under_a_reason().await,
            14 => self.after_a_token().await,
            15 => tokio::time::timeout(ms(20), self.keyed(key(self.order), true)).await?,
            16 => self.hedged().await,
            #[cfg(feature = "clients")]
            spelling @ (17 | 18) => self.in_a_layer(spelling == 17).await,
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
        if layers == 0 || self.order % SPELLINGS >= if cfg!(feature = "clients") { 19 } else { 17 }
        {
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
            64..68 => Step::status(408).charging(),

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

    let (mut cleared, mut retried, mut safe, mut not_retried) = (0, 0, 0, 0);
    for (order, (result, report)) in results {
        let charges = server.charges(&format!("o{order}"));
        let context =
            format!("order {order}, spelling {}: {charges} charges, {result:?}", order % SPELLINGS);
        assert!(charges <= 1 && (charges == 1 || result.is_err()), "{context}");
        let emails = server.charges(&format!("mail {order}"));
        assert!(emails <= 1, "{emails} emails, {context}");
        assert!(charges + emails == 0 || report.may_have_applied(), "{context}");
        // These send one key in a key header, and nothing else that writes.
        if matches!(order % SPELLINGS, 4 | 5 | 14) {
            safe += 1;
            not_retried += usize::from(report.stop() == Some(Stop::Unrepeatable));
        }
        cleared += usize::from(!report.may_have_applied());
        retried += usize::from(result.is_ok() && !report.waits().is_empty());
    }
    println!(
        "{not_retried} of {safe} safe calls were held back, and {cleared} were known to be unpaid"
    );
    assert_eq!(not_retried, 0);
    assert!(cleared > 50 && retried > 200, "both must be common: {cleared}, {retried}");
}
