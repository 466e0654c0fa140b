//! A scriptable flaky HTTP server on loopback, for the examples and the tests.
//!
//! ```
//! use flaky::{Server, Step};
//!
//! # #[tokio::main] async fn main() -> reqwest::Result<()> {
//! let server = Server::start().await;
//! let url = server.script("/users", [Step::status(503), Step::ok("ada")]);
//! assert_eq!(flaky::client().get(&url).send().await?.status(), 503);
//! assert_eq!(flaky::client().get(&url).send().await?.text().await?, "ada");
//! # Ok(()) }
//! ```

#![expect(clippy::missing_panics_doc, reason = "a broken test server should stop its test")]

mod connection;
mod ledger;
mod step;

pub use connection::Request;
use connection::serve;
use ledger::Ledger;
use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};
pub use step::Step;
use tokio::net::TcpListener;
use tokio::task::{AbortHandle, JoinSet};

/// A server that runs until it is dropped.
pub struct Server {
    address: SocketAddr,
    state: Shared,
    task: AbortHandle,
}

type Route = Box<dyn FnMut(&Request) -> Step + Send>;

#[derive(Default)]
struct State {
    routes: HashMap<String, Route>,
    requests: Vec<Request>,
    ledger: Ledger,
    open_connections: usize,
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<State>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("a route panicked")
    }
}

impl Server {
    /// Starts on a free port.
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("binding to loopback");
        let address = listener.local_addr().expect("a bound socket has an address");
        let state = Shared::default();
        let shared = state.clone();
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((socket, _)) = listener.accept().await {
                connections.spawn(serve(socket, shared.clone()));
                while connections.try_join_next().is_some() {}
            }
        });
        Self { address, state, task: task.abort_handle() }
    }

    /// The URL of `path`.
    #[must_use]
    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// Answers `path` with `steps` in turn, and then with the last one. Gives its URL.
    pub fn script(&self, path: &str, steps: impl IntoIterator<Item = Step>) -> String {
        let mut steps: Vec<_> = steps.into_iter().collect();
        self.route(path, move |_| if steps.len() > 1 { steps.remove(0) } else { steps[0].clone() })
    }

    /// Answers `path` with what `route` picks, once a request's head is in. Gives its URL.
    pub fn route(
        &self,
        path: &str,
        route: impl FnMut(&Request) -> Step + Send + 'static,
    ) -> String {
        self.state.lock().routes.insert(path.to_owned(), Box::new(route));
        self.url(path)
    }

    /// The requests for `path` so far.
    #[must_use]
    pub fn requests(&self, path: &str) -> Vec<Request> {
        self.state.lock().requests.iter().filter(|request| request.path == path).cloned().collect()
    }

    /// How many requests for `path` have come.
    #[must_use]
    pub fn hits(&self, path: &str) -> usize {
        self.state.lock().requests.iter().filter(|request| request.path == path).count()
    }

    /// How often a payment with this request body has been charged.
    #[must_use]
    pub fn charges(&self, body: &str) -> usize {
        self.state.lock().ledger.charges(body.as_bytes())
    }

    /// How many connections clients hold open.
    #[must_use]
    pub fn open_connections(&self) -> usize {
        self.state.lock().open_connections
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// A client with the library's timeouts, which no proxy setting can lead off this machine.
#[must_use]
pub fn client() -> reqwest::Client {
    client_builder().build().expect("building a client")
}

/// The builder of [`client`].
pub fn client_builder() -> reqwest::ClientBuilder {
    let builder = retry_runtime::client_builder().no_proxy();
    // Loading the system's roots is slow, and fails on a machine that has none.
    #[cfg(feature = "tls")]
    let builder = builder.tls_certs_only([]);
    builder
}

/// A blocking client like [`client`].
#[must_use]
pub fn blocking_client() -> reqwest::blocking::Client {
    reqwest::blocking::ClientBuilder::from(client_builder()).build().expect("building a client")
}

/// Prints the retry log, for the examples.
pub fn show_logs() {
    let has_colour = std::io::IsTerminal::is_terminal(&std::io::stdout());
    tracing_subscriber::fmt().without_time().with_target(false).with_ansi(has_colour).init();
}
