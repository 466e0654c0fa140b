//! What a client from `client_builder()` shows of its redirects and connections, which reqwest hides.
//!
//! A blocking client follows redirects on a thread of its own, so they are counted for the process.

use crate::values::fingerprint;
use std::error::Error;
use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Requests that share a counter can only be taken for redirected, which is the safe side.
static COUNTERS: [AtomicU32; 4096] = [const { AtomicU32::new(0) }; 4096];

/// The redirects of requests for one path and query, as of some moment.
#[derive(Clone, Copy)]
pub(crate) struct Redirects {
    counter: &'static AtomicU32,
    count: u32,
}

impl Redirects {
    pub fn of(target: &str) -> Self {
        let [low, high, ..] = fingerprint(target).to_le_bytes();
        let counter = &COUNTERS[usize::from(u16::from_le_bytes([low, high])) % COUNTERS.len()];
        Self { counter, count: counter.load(Relaxed) }
    }

    pub fn add(self) {
        self.counter.fetch_add(1, Relaxed);
    }

    pub fn any_since(self) -> bool {
        self.counter.load(Relaxed) != self.count
    }
}

/// Marks the error of a connection that was never made, by a client that counts its redirects.
#[derive(Debug)]
pub(crate) struct NotConnected(pub Box<dyn Error + Send + Sync>);

impl fmt::Display for NotConnected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("no connection was made")
    }
}

impl Error for NotConnected {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.0)
    }
}
