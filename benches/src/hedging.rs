//! `hedge` beside tower's and seatbelt's, on virtual time and once on real sockets.

use layered::{Execute, Service as _, Stack};
use seatbelt::{RecoveryInfo, ResilienceContext, hedging::Hedging};
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;
use storm_model::tails::{SCENARIOS, Server};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tower::{Service as _, ServiceExt, hedge::Hedge};

type Answer = Pin<Box<dyn Future<Output = io::Result<()>> + Send>>;
type Ask = Arc<dyn Fn(u32) -> Answer + Send + Sync>;

#[derive(Clone)]
struct Always;

impl tower::hedge::Policy<u32> for Always {
    fn clone_request(&self, call: &u32) -> Option<u32> {
        Some(*call)
    }

    fn can_retry(&self, _: &u32) -> bool {
        true
    }
}

/// A function for each row, since each learns for itself.
macro_rules! ours {
    ($($row:literal)*) => {
        [$(|ask: Ask, call: u32| -> Answer {
            Box::pin(retry_runtime::retrying!(hedge, name = $row, idempotent, async move || ask(call).await))
        }),*]
    };
}
const OURS: [fn(Ask, u32) -> Answer; 8] = ours!("0" "1" "2" "3" "4" "5" "6" "sockets");

/// A connection for each request, which sends its call's number.
async fn over_sockets(server: Arc<Server>) -> io::Result<Ask> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            let server = Arc::clone(&server);
            tokio::spawn(async move {
                server.answer(socket.read_u32().await?).await?;
                socket.write_u8(0).await
            });
        }
    });
    Ok(Arc::new(move |call| {
        Box::pin(async move {
            let mut socket = TcpStream::connect(address).await?;
            socket.write_u32(call).await?;
            socket.read_u8().await.map(drop)
        })
    }))
}

/// seatbelt takes a fixed delay, and is given the 95th percentile of `ask`.
async fn seatbelt(server: Arc<Server>, ask: Ask, delay: Duration) -> [f64; 3] {
    // Its own clock doesn't follow tokio's paused one.
    let control = tick::ClockControl::new();
    let context = ResilienceContext::new(control.to_clock());
    let ticker = tokio::spawn(async move {
        let mut ticks = tokio::time::interval(Duration::from_millis(1));
        loop {
            ticks.tick().await;
            control.advance_millis(1);
        }
    });
    let layer = Hedging::layer("hedging", &context)
        .clone_input()
        .recovery_with(|_: &io::Result<()>, _| RecoveryInfo::never())
        .hedging_delay(delay);
    let service = Arc::new((layer, Execute::new(move |call| ask(call))).into_service());
    let call = |_, call| {
        let service = Arc::clone(&service);
        async move { service.execute(call).await }
    };
    let results = server.run(call).await;
    ticker.abort();
    results
}

async fn row(index: usize, is_real: bool) -> io::Result<()> {
    let scenario = SCENARIOS[index];
    print!("| {}{} |", scenario.name, if is_real { ", on real sockets" } else { "" });
    let mut p95 = Duration::ZERO;
    for contender in 0..4 {
        let server = Server::new(scenario, if is_real { 3000 } else { 20_000 }, 7);
        let direct = Arc::clone(&server);
        let ask: Ask = if is_real {
            over_sockets(direct).await?
        } else {
            Arc::new(move |call| Box::pin(direct.answer(call)))
        };
        let [p99, p999, extra] = match contender {
            0 => {
                let results = Arc::clone(&server).run(|_, call| ask(call)).await;
                p95 = server.p95();
                results
            }
            1 => {
                server
                    .run(|_, call| OURS[if is_real { 7 } else { index }](Arc::clone(&ask), call))
                    .await
            }
            2 => {
                let inner = tower::service_fn(move |call| ask(call));
                let mut hedge = Hedge::new(inner, Always, 10, 0.95, Duration::from_secs(1));
                let call = |_, call| {
                    assert!(
                        std::pin::pin!(hedge.ready())
                            .poll(&mut std::task::Context::from_waker(std::task::Waker::noop()))
                            .is_ready()
                    );
                    let answer = hedge.call(call);
                    async { answer.await.map_err(io::Error::other) }
                };
                server.run(call).await
            }
            _ => seatbelt(server, ask, p95).await,
        };
        print!(" {p99:.0}, {p999:.0}, {extra:.1}% |");
    }
    println!();
    Ok(())
}

pub fn run() -> anyhow::Result<()> {
    let runtime = |is_paused| {
        tokio::runtime::Builder::new_current_thread().enable_all().start_paused(is_paused).build()
    };
    println!(
        "| 99th and 99.9th percentile in ms, and more requests | None | `hedge` | tower | seatbelt |\n|---|---|---|---|---|"
    );
    for index in 0..SCENARIOS.len() {
        runtime(true)?.block_on(row(index, false))?;
    }
    Ok(runtime(false)?.block_on(row(1, true))?)
}
