//! The books of a payment server that honours idempotency keys.

use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub(crate) struct Ledger {
    in_progress: HashSet<String>,
    committed: HashSet<String>,
    charges: HashMap<Vec<u8>, usize>,
}

impl Ledger {
    /// False if a request with this key is still in progress.
    pub fn begin(&mut self, key: Option<&str>) -> bool {
        key.is_none_or(|key| self.in_progress.insert(key.to_owned()))
    }

    pub fn commit(&mut self, key: Option<&str>, order: &[u8]) {
        let is_new = key.is_none_or(|key| {
            self.in_progress.remove(key);
            self.committed.insert(key.to_owned())
        });
        *self.charges.entry(order.to_vec()).or_default() += usize::from(is_new);
    }

    pub fn charges(&self, order: &[u8]) -> usize {
        self.charges.get(order).copied().unwrap_or(0)
    }
}
