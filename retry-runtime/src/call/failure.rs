//! Gathers what is known about an attempt that did not succeed.

use super::Call;
use crate::classify::evidence::{self, Evidence, Reply, Rules};
use crate::context::{InnerFailure, Relevance};
use crate::redact::Text;
use crate::report::Outcome;
use crate::{IdempotencyKey, Verdict};
use std::time::Duration;

pub(super) struct Failure {
    pub outcome: Outcome,
    pub evidence: Evidence,
    /// The response that it came with.
    pub reply: Option<Reply>,
    pub retry_after: Option<Duration>,
    /// The inner call whose failure this is.
    pub inner: Option<InnerFailure>,
}

impl Call<'_> {
    /// Runs `judge` under this call's rules, and uses up the attempt's notes.
    pub(super) fn examine(&mut self, judge: &dyn Fn() -> Verdict) -> Failure {
        let (mut replies, mut last_reply, mut inner) = (Vec::new(), None, None);
        if let Some(notes) = &mut self.frame.notes {
            replies = std::mem::take(&mut notes.replies);
            last_reply = replies.last().copied().filter(|_| notes.last_reply != Relevance::Over);
            inner = notes.inner_failure.take();
        }
        // If the enclosing attempt is a retry, an earlier call may have sent this key.
        self.outcome_is_unknown |= self.frame.is_repeat && self.frame.number == 1;
        let conflict_is_transient = self.site.is_keyed && self.outcome_is_unknown;
        let rules = Rules { statuses: self.settings().statuses, conflict_is_transient, replies };
        let (verdict, evidence) = evidence::gather(rules, judge);

        let reply = if evidence.has_known_cause { evidence.reply } else { last_reply };
        let asked = reply.and_then(|reply| reply.retry_after);
        let (outcome, retry_after) = match verdict {
            Verdict::Permanent => (Outcome::Permanent, asked),
            Verdict::Transient => (Outcome::Transient, asked),
            Verdict::After(wait) => {
                (Outcome::Transient, asked.max(Some(wait)).filter(|wait| !wait.is_zero()))
            }
        };
        let is_same_request =
            |inner: &InnerFailure| inner.request.is_some() && inner.request == evidence.request();
        let inner = inner.filter(|inner| inner.is_fresh || is_same_request(inner));
        Failure { outcome, evidence, reply, retry_after, inner }
    }

    /// A failure's text, fit for a log.
    pub(super) fn redact(
        &self,
        key: Option<&IdempotencyKey>,
        describe: &dyn Fn(&mut Text),
    ) -> String {
        let mut text = Text::default();
        describe(&mut text);
        text.finish(self.secrets(key))
    }

    pub(super) fn secrets<'s>(
        &'s self,
        key: Option<&'s IdempotencyKey>,
    ) -> impl Iterator<Item = &'s str> {
        let inner = self.frame.notes.iter().flat_map(|notes| &notes.secrets).map(String::as_str);
        key.into_iter().flat_map(IdempotencyKey::secrets).chain(inner)
    }
}
