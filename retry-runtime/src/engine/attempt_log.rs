//! What one attempt may do, and what it has seen. Each attempt has its own, which ends with it.

use super::Spent;
use crate::guards::Breaker;
use crate::guards::breaker::{Probe, Ticket};
use crate::values::failure::Failure;
use crate::values::origin::Origin;
use crate::values::policy::{Nanos, Settings};
use crate::values::time::Instant;
use std::time::Duration;

/// Keeps the memory of a body that loops bounded.
const MOST_NOTES: usize = 1024;

#[derive(Default)]
pub(crate) struct AttemptLog {
    number: u32,
    ticket: Option<Ticket>,
    /// The server that it last dealt with.
    server: Option<Origin>,
    /// Whether its last response, if that succeeded, said where its body ends.
    body_has_length: Option<bool>,
    /// Boxed, so that a first attempt which succeeds stays small.
    notes: Option<Box<Notes>>,
}

#[derive(Default)]
struct Notes {
    began: Nanos,
    /// Its error responses, oldest first.
    responses: Vec<Failure>,
    /// How its last request or inner call went, if that failed.
    last_failure: Option<Failure>,
    /// The wait that its last response asked for, though it succeeded.
    asked: Option<Duration>,
    /// What inner calls spent that gave up, unless the attempt has gone on to other work since.
    inner: Spent,
    progressed: Option<Instant>,
    probe: Option<Probe>,
    is_backup: bool,
    /// The wait that another run of the same hedged attempt was asked for.
    rival_wait: Option<Duration>,
}

impl AttemptLog {
    /// Of attempt `number`, which began so long after its call.
    #[inline]
    pub fn new(number: u32, began: Nanos) -> Self {
        let mut log = Self { number, ..Self::default() };
        if began > 0 {
            log.notes().began = began;
        }
        log
    }

    #[inline]
    pub fn number(&self) -> u32 {
        self.number
    }

    #[inline]
    pub fn began(&self) -> Nanos {
        self.notes.as_ref().map_or(0, |notes| notes.began)
    }

    /// When its call's own limits cut it, counted from the start of the call.
    pub fn limit(&self, settings: &Settings) -> Nanos {
        settings.attempt_end(self.number, self.began())
    }

    #[inline]
    pub fn ticket(&self) -> Option<Ticket> {
        self.ticket
    }

    /// Takes a place at the breaker, if it has one.
    pub fn pass_breaker(&mut self, breaker: &Breaker, now: Instant) -> bool {
        let Some((ticket, probe)) = breaker.admit(now) else { return false };
        self.ticket = Some(ticket);
        if probe.is_some() {
            self.notes().probe = probe;
        }
        true
    }

    /// Gives up its place at the breaker, as if it had not asked for one.
    pub fn release_breaker(&mut self) {
        self.ticket = None;
        if let Some(notes) = &mut self.notes {
            notes.probe = None;
        }
    }

    pub fn server(&self) -> Option<Origin> {
        self.server
    }

    pub fn is_probe_of(&self, breaker: &Breaker) -> bool {
        let probe = self.notes.as_ref().and_then(|notes| notes.probe.as_ref());
        probe.is_some_and(|probe| probe.is_of(breaker))
    }

    pub(super) fn inner(&self) -> Spent {
        self.notes.as_ref().map(|notes| notes.inner).unwrap_or_default()
    }

    #[inline]
    pub fn go_on(&mut self) {
        if let Some(notes) = &mut self.notes {
            notes.inner = Spent::default();
            notes.asked = None;
        }
    }

    pub fn note_request(&mut self, server: Origin) {
        self.server = Some(server);
        self.note_success();
    }

    pub fn note_server(&mut self, server: Option<Origin>) {
        self.server = server;
    }

    #[inline]
    pub fn note_success(&mut self) {
        if let Some(notes) = &mut self.notes {
            notes.last_failure = None;
        }
    }

    pub fn note_response(&mut self, body_has_length: bool, asked: Option<Duration>) {
        self.note_success();
        if asked.is_some() {
            self.notes().asked = asked;
        }
        self.body_has_length = Some(body_has_length);
    }

    /// Notes how a request or an inner call failed.
    pub fn note_failure(&mut self, failure: Failure) {
        self.body_has_length = None;
        let notes = self.notes();
        if failure.status.is_some() && notes.responses.last() != Some(&failure) {
            if notes.responses.len() == MOST_NOTES {
                notes.responses.drain(..MOST_NOTES / 2);
            }
            notes.responses.push(failure.clone());
        }
        notes.last_failure = Some(failure);
    }

    /// Of inner calls that give up side by side, the one that spent most counts.
    pub fn note_inner_call(&mut self, spent: Spent) {
        if spent.retries > self.inner().retries {
            self.notes().inner = spent;
        }
    }

    /// The attempt counts as a first one from `now`.
    pub fn note_progress(&mut self, now: Instant) {
        self.number = 1;
        self.notes().began = 0;
        self.notes().progressed = Some(now);
    }

    #[inline]
    pub fn take_progress(&mut self) -> Option<Instant> {
        self.notes.as_mut()?.progressed.take()
    }

    pub fn has_progressed(&self) -> bool {
        self.notes.as_ref().is_some_and(|notes| notes.progressed.is_some())
    }

    /// The log for a backup of this attempt. A retry and a probe get none, since their server has failed.
    pub fn backup(&self) -> Option<Self> {
        let mut log = Self { ticket: self.ticket, ..Self::new(self.number, self.began()) };
        log.notes().is_backup = true;
        (self.number == 1 && !self.ticket.is_some_and(|ticket| ticket.is_probe)).then_some(log)
    }

    pub fn is_backup(&self) -> bool {
        self.notes.as_ref().is_some_and(|notes| notes.is_backup)
    }

    pub fn longest_wait(&self) -> Option<Duration> {
        self.notes.as_ref()?.responses.iter().filter_map(|response| response.retry_after).max()
    }

    pub fn note_rival(&mut self, wait: Option<Duration>) {
        if wait.is_some() {
            self.notes().rival_wait = wait;
        }
    }

    /// Adds to what an error says what the attempt saw of the same failure.
    pub fn complete(&self, mut failure: Failure) -> Failure {
        failure.retry_after =
            failure.retry_after.max(self.notes.as_ref().and_then(|notes| notes.rival_wait));
        let seen =
            if failure.has_cause { self.response_of(&failure) } else { self.cause_of(&failure) };
        match seen {
            Some(seen) => failure.or(&seen),
            // A response's wait holds even if its body was then cut.
            None if failure.has_cause && (failure.ends_early || failure.is_timeout) => {
                let last = self.notes.as_ref().and_then(|notes| notes.last_failure.as_ref());
                let cut = last.filter(|last| last.is_response);
                let asked = cut.and_then(|response| response.retry_after);
                Failure { retry_after: failure.retry_after.max(asked), ..failure }
            }
            None if failure.has_cause => failure,
            // Some servers throttle with a 200, which only the error can tell.
            None => {
                let asked = self.notes.as_ref().and_then(|notes| notes.asked);
                Failure { retry_after: failure.retry_after.max(asked), ..failure }
            }
        }
    }

    /// An error keeps its response's status and URL, but not the headers.
    fn response_of(&self, failure: &Failure) -> Option<Failure> {
        if failure.is_response {
            return None;
        }
        let is_alike = |response: &&Failure| {
            response.status == failure.status
                && failure.url.is_none_or(|url| response.url == Some(url))
        };
        let alike = self.notes.as_ref()?.responses.iter().filter(is_alike);
        alike.max_by_key(|response| response.retry_after).cloned()
    }

    /// An error that names no cause stands for the last request.
    fn cause_of(&self, failure: &Failure) -> Option<Failure> {
        if let Some(last) = self.notes.as_ref().and_then(|notes| notes.last_failure.as_ref()) {
            return Some(last.clone());
        }
        // Text that ends early may have been cut, unless its length was known or it came from elsewhere.
        let may_be_cut = failure.ends_early && !self.body_has_length.unwrap_or(failure.is_unknown);
        may_be_cut.then(|| Failure::caused(true, false))
    }

    fn notes(&mut self) -> &mut Notes {
        self.notes.get_or_insert_default()
    }
}
