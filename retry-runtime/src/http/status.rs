//! Verdicts for HTTP statuses, with the headers of the response that they came with.

use super::retry_after;
use crate::classify::evidence::{self, Reply, UrlId};
use crate::context::{self, Relevance};
use crate::{Classify, Verdict};
use reqwest::{Response, StatusCode, Url};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

#[inline]
pub(crate) fn is_error(response: &Response) -> bool {
    (400..600).contains(&response.status().as_u16())
}

/// Shows `response` to the attempt that is running.
pub(crate) fn note(response: &Response, relevance: Relevance) {
    context::with_current(|frame, _| {
        if is_error(response) {
            frame.notes().add_reply(reply(response), relevance);
        } else {
            frame.effects.may_have_written = true;
            if let Some(notes) = &mut frame.notes {
                notes.last_reply = Relevance::Over;
            }
        }
    });
}

fn reply(response: &Response) -> Reply {
    let headers = response.headers();
    let flag = |name| headers.get(name)?.to_str().ok()?.trim().to_ascii_lowercase().parse().ok();
    Reply {
        status: response.status().as_u16(),
        url: url_id(response.url()),
        retry_after: retry_after::read(headers),
        should_retry: flag("x-should-retry").or_else(|| flag("stripe-should-retry")),
    }
}

pub(super) fn url_id(url: &Url) -> UrlId {
    let text = url.as_str();
    UrlId {
        hash: BuildHasherDefault::<DefaultHasher>::new().hash_one(text),
        address: text.as_ptr().addr(),
    }
}

/// The verdict for `status`, with the headers in `own` or those that the attempt noted for it.
pub(super) fn judge(status: StatusCode, url: Option<UrlId>, own: Option<Reply>) -> Verdict {
    let status = status.as_u16();
    evidence::with_rules(|rules, evidence| {
        let mut candidates = rules.replies.iter().rev().filter(|reply| {
            reply.status == status && url.is_none_or(|url| url.hash == reply.url.hash)
        });
        let exact = candidates.clone().find(|reply| Some(reply.url) == url);
        let reply = own.or_else(|| exact.or_else(|| candidates.next()).copied());
        evidence.has_known_cause = true;
        evidence.status = Some(status);
        evidence.url = url;
        evidence.reply = reply;
        evidence.is_refusal = (400..500).contains(&status);

        let is_listed =
            rules.statuses.contains(status) || (status == 409 && rules.conflict_is_transient);
        let is_transient = reply.and_then(|reply| reply.should_retry).unwrap_or(is_listed);
        match reply.and_then(|reply| reply.retry_after) {
            Some(wait) if is_transient => Verdict::After(wait),
            _ => is_transient.into(),
        }
    })
}

#[diagnostic::do_not_recommend]
impl Classify for StatusCode {
    fn classify(&self) -> Verdict {
        judge(*self, None, None)
    }
}

#[diagnostic::do_not_recommend]
impl Classify for Response {
    fn classify(&self) -> Verdict {
        evidence::with(|evidence| evidence.holds_connection = true);
        let reply = reply(self);
        let verdict = judge(self.status(), Some(reply.url), Some(reply));
        if is_error(self) { verdict } else { Verdict::Permanent }
    }
}
