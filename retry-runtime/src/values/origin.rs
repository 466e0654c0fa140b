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

/// Of a URL. Any other name is taken whole.
pub(crate) fn host_and_port(server: &str) -> &str {
    // Each request passes here, and on short text a loop is much faster than `str`'s searches.
    let mut colons = server.bytes().enumerate().filter(|&(_, byte)| byte == b':');
    let Some(rest) = colons.find_map(|(colon, _)| server[colon + 1..].strip_prefix("//")) else {
        return server;
    };
    let end = rest.bytes().position(|byte| matches!(byte, b'/' | b'?' | b'#'));
    without_user(&rest[..end.unwrap_or(rest.len())])
}

pub(crate) fn without_user(authority: &str) -> &str {
    authority.bytes().rposition(|byte| byte == b'@').map_or(authority, |at| &authority[at + 1..])
}
