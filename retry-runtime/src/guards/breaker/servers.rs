//! One breaker for each server, for a layer that calls many.

use super::Breaker;
use crate::values::lock;
use crate::values::origin::Origin;
use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};

/// A crawler meets servers without end.
const MOST_SERVERS: usize = 4096;

#[derive(Default)]
pub(super) struct Servers {
    /// It has the breaker itself, so that a client of one server can read its state and share it.
    first: OnceLock<Origin>,
    others: Mutex<HashMap<Origin, Breaker>>,
}

impl Breaker {
    pub(crate) fn of_server(&self, server: Origin) -> Cow<'_, Self> {
        let Servers { first, others } = &self.shared().servers;
        if *first.get_or_init(|| server) == server {
            return Cow::Borrowed(self);
        }
        let mut others = lock(others);
        if others.len() >= MOST_SERVERS {
            let mut room = 0..MOST_SERVERS / 2;
            others.retain(|_, breaker| !breaker.is_closed() && room.next().is_some());
        }
        let new = || Self::new(self.threshold, self.open_for);
        Cow::Owned(others.entry(server).or_insert_with(new).clone())
    }
}

#[test]
fn an_open_one_outlasts_any_number_of_healthy_servers() {
    let (all, now) = (Breaker::new(1, std::time::Duration::MAX), std::time::Instant::now());
    let of = |number: usize| all.of_server(Origin::of(&number.to_string()));
    assert!(of(0).is_closed());
    of(1).failed(of(1).admit(now).unwrap().0, now);
    assert!((2..3 * MOST_SERVERS).all(|number| of(number).is_closed()));
    assert!(!of(1).is_closed() && lock(&all.shared().servers.others).len() <= MOST_SERVERS);
}
