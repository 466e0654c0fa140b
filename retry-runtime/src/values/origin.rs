//! The server that a URL or a name stands for.

use foldhash::quality::FixedState;
use std::hash::BuildHasher;
use std::num::NonZeroU32;

/// A server, as the budget tells one from another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Origin(pub NonZeroU32);

impl Origin {
    pub fn of(server: &str) -> Self {
        // Unlike a fingerprint it is the same in every run, so that a seeded test repeats.
        let hash = FixedState::default().hash_one(host_and_port(server));
        Self(NonZeroU32::MIN | (hash >> 32) as u32)
    }
}

pub(crate) fn host_and_port(server: &str) -> &str {
    split_url(server).0
}

/// A URL's host and port, and all that follows them. Any other name is taken whole.
pub(crate) fn split_url(url: &str) -> (&str, &str) {
    // Each request passes here, and on short text a loop is much faster than `str`'s searches.
    let mut colons = url.bytes().enumerate().filter(|&(_, byte)| byte == b':');
    let Some(rest) = colons.find_map(|(colon, _)| url[colon + 1..].strip_prefix("//")) else {
        return (url, "");
    };
    let end = rest.bytes().position(|byte| matches!(byte, b'/' | b'?' | b'#'));
    let (authority, target) = rest.split_at(end.unwrap_or(rest.len()));
    (without_user(authority), target)
}

pub(crate) fn without_user(authority: &str) -> &str {
    authority.bytes().rposition(|byte| byte == b'@').map_or(authority, |at| &authority[at + 1..])
}
