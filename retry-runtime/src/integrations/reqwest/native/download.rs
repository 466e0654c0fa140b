//! A download that resumes by itself.

use super::super::exchange::execute;
use super::reqwest::{Client, Request, RequestBuilder, Response, StatusCode};
use crate::drivers::call::Call;
use crate::drivers::operation::Operation;
use crate::drivers::options::{Overrides, Site, Source};
use crate::drivers::results::ValueJudge;
use crate::integrations::http::methods::is_safe;
use crate::integrations::http::ranges::{Part, Progress};
use crate::integrations::http::response::AnyResponse;
use crate::values::policy::{Policy, Settings};
use bytes::Bytes;
use futures_core::Stream;
use http::HeaderValue;
use http::header::{ACCEPT_ENCODING, IF_RANGE, RANGE};
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, mem};

/// A response's body that is resumed when it is cut. It gives each byte of one version of the file
/// exactly once, or an error.
///
/// It joins parts only if the server names the file's version, with a strong `ETag` or
/// `Last-Modified`. The policy holds for each chunk anew, so any number of cuts is fine while the
/// download moves. As a `Stream` it ends after its first error.
///
/// ```
/// use retry_runtime::{Download, Policy};
/// use std::io::Write;
///
/// async fn save(http: &reqwest::Client, url: &str, out: &mut impl Write) -> std::io::Result<()> {
///     let mut download = Download::new(http.get(url), Policy::DEFAULT);
///     while let Some(chunk) = download.chunk().await? {
///         out.write_all(&chunk)?;
///         println!("{} of {:?} bytes", download.position(), download.total());
///     }
///     Ok(())
/// }
/// ```
#[must_use = "nothing is sent until a chunk is asked for"]
pub struct Download {
    /// As of the last chunk.
    progress: Progress,
    state: State,
    has_failed: bool,
}

type Reading = Pin<Box<dyn Future<Output = (Box<Transfer>, io::Result<Option<Bytes>>)> + Send>>;

enum State {
    Idle(Box<Transfer>),
    Reading(Reading),
    /// The request can't be downloaded, for this reason.
    Invalid(String),
    Done,
}

struct Transfer {
    client: Client,
    request: Request,
    policy: Policy,
    progress: Progress,
    body: Option<(Response, Part)>,
}

impl Download {
    /// The download of what `request` gets. It must only read, as a GET does, and have no `Range`.
    pub fn new(request: RequestBuilder, policy: Policy) -> Self {
        let state = match request.build_split() {
            (_, Err(error)) => State::Invalid(error.without_url().to_string()),
            (_, Ok(request)) if !is_safe(request.method()) => State::Invalid(format!(
                "a download is sent again, which a {} must not be",
                request.method()
            )),
            (_, Ok(request)) if request.headers().contains_key(RANGE) => {
                State::Invalid("a download sets `Range` itself; use `resume_from`".to_owned())
            }
            (client, Ok(request)) => State::Idle(Box::new(Transfer {
                client,
                request,
                policy,
                progress: Progress::default(),
                body: None,
            })),
        };
        Self { progress: Progress::default(), state, has_failed: false }
    }

    /// Goes on after `offset` bytes that were saved earlier, with their [`validator`](Self::validator).
    ///
    /// If the file has changed since, the first chunk is an error of the kind `InvalidData`.
    ///
    /// ```
    /// use retry_runtime::{Download, Policy};
    ///
    /// let request = reqwest::Client::new().get("http://localhost:8080/video.mp4");
    /// let download = Download::new(request, Policy::DEFAULT).resume_from(4096, "\"v17\"");
    /// assert_eq!(download.position(), 4096);
    /// ```
    pub fn resume_from(mut self, offset: u64, validator: &str) -> Self {
        let validator =
            Some(validator.trim()).filter(|text| !text.is_empty() && !text.starts_with("W/"));
        self.progress =
            Progress { position: offset, total: None, validator: validator.map(Into::into) };
        match &mut self.state {
            State::Idle(transfer) if transfer.body.is_none() => {
                transfer.progress = self.progress.clone();
            }
            State::Invalid(_) => {}
            _ => {
                self.state =
                    State::Invalid("`resume_from` must come before the first chunk".to_owned());
            }
        }
        self
    }

    /// The next bytes, or `None` once the file is whole. If this is dropped, no byte is lost.
    ///
    /// # Errors
    ///
    /// If the retries run out, and with the kind `InvalidData` if the parts can't be joined safely.
    /// To ask again after an error tries again from the same position.
    pub async fn chunk(&mut self) -> io::Result<Option<Bytes>> {
        poll_fn(|cx| self.poll_chunk(cx)).await
    }

    /// How many bytes of the file have been given, with those that it resumed after.
    #[must_use]
    pub fn position(&self) -> u64 {
        self.progress.position
    }

    /// The size of the file, once the server has told it.
    #[must_use]
    pub fn total(&self) -> Option<u64> {
        self.progress.total
    }

    /// What names the file's version, to save for [`resume_from`](Self::resume_from).
    #[must_use]
    pub fn validator(&self) -> Option<&str> {
        self.progress.validator.as_deref()
    }

    fn poll_chunk(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Option<Bytes>>> {
        loop {
            match &mut self.state {
                State::Invalid(why) => {
                    return Poll::Ready(Err(io::Error::new(ErrorKind::InvalidInput, why.clone())));
                }
                State::Done => return Poll::Ready(Ok(None)),
                State::Idle(_) => {
                    if let State::Idle(transfer) = mem::replace(&mut self.state, State::Done) {
                        self.state = State::Reading(Box::pin(transfer.read()));
                    }
                }
                State::Reading(reading) => {
                    let (transfer, chunk) = ready!(reading.as_mut().poll(cx));
                    self.progress.clone_from(&transfer.progress);
                    self.state =
                        if matches!(chunk, Ok(None)) { State::Done } else { State::Idle(transfer) };
                    return Poll::Ready(chunk);
                }
            }
        }
    }
}

impl Stream for Download {
    type Item = io::Result<Bytes>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if self.has_failed {
            return Poll::Ready(None);
        }
        let chunk = ready!(self.poll_chunk(cx));
        self.has_failed = chunk.is_err();
        Poll::Ready(chunk.transpose())
    }
}

impl Transfer {
    async fn read(mut self: Box<Self>) -> (Box<Self>, io::Result<Option<Bytes>>) {
        static SITE: Site = Site::new("Download", Settings::DEFAULT, Site::QUIET);
        let policy = self.policy;
        let overrides = Overrides { policy: Some(&policy), ..Overrides::of(&SITE) };
        let chunk = Call::new(Source::Borrowed(&overrides)).retry(&mut *self).await;
        (self, chunk)
    }

    async fn open(&mut self) -> io::Result<(Response, Part)> {
        let unclonable = || {
            io::Error::new(
                ErrorKind::InvalidInput,
                "a download's request must be one that can be cloned",
            )
        };
        let mut request = self.request.try_clone().ok_or_else(unclonable)?;
        let headers = request.headers_mut();
        // Ranges count the bytes of the coded file, which the client would hide.
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        if let Some((range, validator)) = self.progress.range()? {
            headers.insert(RANGE, range.try_into().map_err(io::Error::other)?);
            headers.insert(IF_RANGE, validator.try_into().map_err(io::Error::other)?);
        }
        let mut response = execute(&self.client, Ok(request)).await.map_err(io::Error::other)?;
        if response.status() != StatusCode::RANGE_NOT_SATISFIABLE {
            response = response.error_for_status().map_err(io::Error::other)?;
        }
        let part = self.progress.begin(response.head())?;
        Ok((response, part))
    }
}

impl Operation for Transfer {
    type Value = Option<Bytes>;
    type Error = io::Error;

    /// Only an attempt that succeeds puts the response back, so any other is followed by a new request.
    async fn attempt(&mut self) -> io::Result<Option<Bytes>> {
        let mut body = self.body.take();
        loop {
            let is_new = body.is_none();
            let (mut response, mut part) = match body.take() {
                Some(body) => body,
                None if self.progress.is_complete() => return Ok(None),
                None => self.open().await?,
            };
            // The body of a 416 is no part of the file.
            while response.status().is_success() {
                let chunk = match response.chunk().await {
                    Ok(Some(chunk)) => self.progress.take(&mut part, chunk)?,
                    Ok(None) => break,
                    Err(_) if self.progress.is_complete() => break,
                    Err(error) => return Err(io::Error::other(error)),
                };
                if !chunk.is_empty() {
                    self.body = Some((response, part));
                    return Ok(Some(chunk));
                }
            }
            self.progress.end(&part);
            if is_new && !self.progress.is_complete() {
                return Err(io::Error::new(
                    ErrorKind::UnexpectedEof,
                    "the server sent nothing new of the file",
                ));
            }
        }
    }

    fn values<'a>() -> ValueJudge<'a, Option<Bytes>> {
        ValueJudge::any()
    }
}

impl fmt::Debug for Download {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Progress { position, total, .. } = &self.progress;
        f.debug_struct("Download")
            .field("position", position)
            .field("total", total)
            .finish_non_exhaustive()
    }
}
