//! Joins the parts of one version of a file, by RFC 9110's rules for validators and ranges.

use super::response::Head;
use super::waits::date;
use bytes::{Buf, Bytes};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_RANGE, DATE, ETAG, LAST_MODIFIED};
use http::{HeaderMap, HeaderName, StatusCode};
use std::io::{self, ErrorKind};
use std::sync::Arc;

/// How far a download has got.
#[derive(Debug, Clone, Default)]
pub(crate) struct Progress {
    pub position: u64,
    pub total: Option<u64>,
    /// A strong one, as `If-Range` takes it.
    pub validator: Option<Arc<str>>,
}

/// Where in the file one response is.
pub(crate) struct Part {
    next: u64,
    /// Where it must end, if it says.
    end: Option<u64>,
    /// Whether it ends with the file, and a cut can be told from that end.
    is_last: bool,
}

fn invalid(why: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, why)
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

/// An entity tag that is not weak. Without any tag, a date that is strong: the file was not changed
/// within the second in which it was sent.
fn strong_validator(headers: &HeaderMap) -> Option<&str> {
    if headers.contains_key(ETAG) {
        return text(headers, ETAG).filter(|tag| !tag.is_empty() && !tag.starts_with("W/"));
    }
    let modified = text(headers, LAST_MODIFIED)?;
    (date(modified)? < date(text(headers, DATE)?)?).then_some(modified)
}

/// A first byte, and the one after the last.
type Span = (u64, u64);

/// `bytes 5-9/10` as the range and the total. Either may be `*`.
fn content_range(headers: &HeaderMap) -> Option<(Option<Span>, Option<u64>)> {
    let (unit, rest) = text(headers, CONTENT_RANGE)?.split_once([' ', '='])?;
    let (range, total) = rest.split_once('/').filter(|_| unit.eq_ignore_ascii_case("bytes"))?;
    let total = if total == "*" { None } else { Some(total.parse().ok()?) };
    let Some((first, last)) = range.split_once('-') else { return Some((None, total)) };
    let (start, end) = (first.parse().ok()?, last.parse::<u64>().ok()?.checked_add(1)?);
    (start < end && total.is_none_or(|total| end <= total)).then_some((Some((start, end)), total))
}

impl Progress {
    pub fn is_complete(&self) -> bool {
        self.total == Some(self.position)
    }

    /// The `Range` and `If-Range` that ask for the rest, or `None` at the start.
    pub fn range(&self) -> io::Result<Option<(String, &str)>> {
        match &self.validator {
            _ if self.position == 0 => Ok(None),
            Some(validator) => Ok(Some((format!("bytes={}-", self.position), validator))),
            None => Err(invalid(
                "the download may be cut, and can't be resumed: the server gave no strong ETag or Last-Modified",
            )),
        }
    }

    /// Checks that a response goes on with the same file.
    pub fn begin(&mut self, head: Head<'_>) -> io::Result<Part> {
        let headers = head.headers;
        let is_coded = text(headers, CONTENT_ENCODING)
            .is_some_and(|coding| !coding.eq_ignore_ascii_case("identity"));
        let (start, end, total) = match (head.status, content_range(headers)) {
            (StatusCode::RANGE_NOT_SATISFIABLE, Some((None, total)))
                if total == Some(self.position) =>
            {
                (self.position, total, total)
            }
            (StatusCode::RANGE_NOT_SATISFIABLE, _) => {
                return Err(invalid("the file is shorter than what was downloaded"));
            }
            _ if is_coded => {
                return Err(invalid("the server compressed the file, though it was asked not to"));
            }
            (StatusCode::PARTIAL_CONTENT, Some((Some((start, end)), total))) => {
                (start, Some(end), total)
            }
            (StatusCode::PARTIAL_CONTENT, _) => {
                return Err(invalid("a partial response has no valid Content-Range"));
            }
            // Some servers answer a range with 200.
            (StatusCode::OK, Some((Some((start, end)), total))) => (start, Some(end), total),
            (StatusCode::OK | StatusCode::NON_AUTHORITATIVE_INFORMATION, _) => {
                let length = text(headers, CONTENT_LENGTH).and_then(|length| length.parse().ok());
                (0, length, length)
            }
            (status, _) => {
                return Err(invalid(&format!("the server answered {status} in place of the file")));
            }
        };
        if self.position == 0 {
            self.validator = strong_validator(headers).map(Arc::from);
        } else if !self.is_same_version(head)
            || self.total.zip(total).is_some_and(|(was, is)| was != is)
        {
            return Err(invalid("the file has changed during the download"));
        }
        if start > self.position {
            return Err(invalid("the server sent a later part of the file than was asked for"));
        }
        self.total = if self.position == 0 { total } else { self.total.or(total) };
        Ok(Part { next: start, end, is_last: end.is_none() && head.has_length() })
    }

    /// A server may ignore `If-Range`, so its response must name the version too. A 416 has no file to name.
    fn is_same_version(&self, head: Head<'_>) -> bool {
        let mut named = [ETAG, LAST_MODIFIED]
            .into_iter()
            .filter_map(|name| text(head.headers, name))
            .peekable();
        let is_excused = head.status == StatusCode::RANGE_NOT_SATISFIABLE && named.peek().is_none();
        is_excused || named.any(|validator| Some(validator) == self.validator.as_deref())
    }

    /// Gives what is new in a chunk of `part`.
    pub fn take(&mut self, part: &mut Part, mut chunk: Bytes) -> io::Result<Bytes> {
        let start = part.next;
        part.next += chunk.len() as u64;
        if part.end.or(self.total).is_some_and(|end| part.next > end) {
            return Err(invalid("the server sent more than its headers said"));
        }
        let known = usize::try_from(self.position.saturating_sub(start)).unwrap_or(usize::MAX);
        chunk.advance(known.min(chunk.len()));
        self.position += chunk.len() as u64;
        Ok(chunk)
    }

    /// Notes that `part` has ended without an error. The rest, if there is any, can be asked for.
    pub fn end(&mut self, part: &Part) {
        if part.is_last && part.next == self.position {
            self.total.get_or_insert(self.position);
        }
    }
}
