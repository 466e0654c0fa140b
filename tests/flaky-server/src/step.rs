//! What the server does with one request.

use std::time::Duration;

/// What the server does with one request.
#[derive(Clone)]
#[must_use]
pub struct Step {
    pub(crate) action: Action,
    pub(crate) delay: Duration,
    pub(crate) charges: bool,
    status: u16,
    headers: Vec<u8>,
    body: Vec<u8>,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Action {
    Respond,
    CutBody,
    StallBody,
    Raw(Vec<u8>),
    Reset,
    Hang,
    CutUpload,
}

impl Step {
    /// Responds with this status.
    pub fn status(status: u16) -> Self {
        let (headers, body) = (Vec::new(), Vec::new());
        Self {
            action: Action::Respond,
            delay: Duration::ZERO,
            charges: false,
            status,
            headers,
            body,
        }
    }

    /// Responds with 200 and this body.
    pub fn ok(body: impl AsRef<[u8]>) -> Self {
        Self::status(200).body(body)
    }

    /// Writes these bytes and closes the connection.
    pub fn raw(bytes: impl AsRef<[u8]>) -> Self {
        Self::doing(Action::Raw(bytes.as_ref().to_vec()))
    }

    /// Resets the connection.
    pub fn reset() -> Self {
        Self::doing(Action::Reset)
    }

    /// Says nothing until the client goes.
    pub fn hang() -> Self {
        Self::doing(Action::Hang)
    }

    /// Resets the connection half-way through the request's body.
    pub fn cut_upload() -> Self {
        Self::doing(Action::CutUpload)
    }

    /// Adds a header to the response.
    pub fn header(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.headers.extend([name.as_bytes(), b": ", value.as_ref(), b"\r\n"].concat());
        self
    }

    /// Sets the response's body.
    pub fn body(self, body: impl AsRef<[u8]>) -> Self {
        Self { body: body.as_ref().to_vec(), ..self }
    }

    /// Closes the connection half-way through the response's body.
    pub fn cut(self) -> Self {
        Self { action: Action::CutBody, ..self }
    }

    /// Stops half-way through the response's body, until the client goes.
    pub fn stalled(self) -> Self {
        Self { action: Action::StallBody, ..self }
    }

    /// Takes this long first. A payment is in progress meanwhile, and its key gets 409.
    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Commits a payment first, unless its `Idempotency-Key` has been committed before.
    pub fn charging(self) -> Self {
        Self { charges: true, ..self }
    }

    fn doing(action: Action) -> Self {
        Self { action, ..Self::status(200) }
    }

    /// The bytes to send.
    pub(crate) fn bytes(&self) -> Vec<u8> {
        let sent = match &self.action {
            Action::Respond => self.body.len(),
            Action::CutBody | Action::StallBody => self.body.len() / 2,
            Action::Raw(bytes) => return bytes.clone(),
            Action::Reset | Action::Hang | Action::CutUpload => return Vec::new(),
        };
        let code = reqwest::StatusCode::from_u16(self.status).ok();
        let reason = code.and_then(|code| code.canonical_reason()).unwrap_or_default();
        let head =
            format!("HTTP/1.1 {} {reason}\r\nContent-Length: {}\r\n", self.status, self.body.len());
        [head.as_bytes(), &self.headers, b"\r\n", &self.body[..sent]].concat()
    }
}
