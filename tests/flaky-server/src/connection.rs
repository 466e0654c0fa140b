//! HTTP/1.1 by hand, since a real server library would not misbehave on request.

use crate::step::Action;
use crate::{Shared, Step};
use std::io;
use std::time::Instant;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

/// A request, as the server got it.
#[derive(Debug, Clone)]
pub struct Request {
    /// The path, without the query.
    pub path: String,
    /// The query, without the `?`.
    pub query: String,
    /// As much of the body as arrived.
    pub body: Vec<u8>,
    /// When its head was in.
    pub at: Instant,
    headers: Vec<(String, String)>,
}

impl Request {
    /// The first header of this name.
    #[must_use]
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }
}

type Socket = BufReader<TcpStream>;

pub(crate) async fn serve(socket: TcpStream, state: Shared) {
    state.lock().open_connections += 1;
    let mut socket = BufReader::new(socket);
    while let Ok(true) = answer(&mut socket, &state).await {}
    state.lock().open_connections -= 1;
}

/// Answers one request. True if the connection stays open for another.
async fn answer(socket: &mut Socket, state: &Shared) -> io::Result<bool> {
    let mut request = read_head(socket).await?;
    let route = state.lock().routes.get_mut(&request.path).map(|route| route(&request));
    let mut step = route.unwrap_or_else(|| Step::status(404));
    request.body = read_body(socket, &request, step.action == Action::CutUpload).await?;
    state.lock().requests.push(request.clone());

    let key = request.header("Idempotency-Key");
    if step.charges && !state.lock().ledger.begin(key) {
        step = Step::status(409);
    }
    if !step.delay.is_zero() {
        tokio::time::sleep(step.delay).await;
    }
    if step.charges {
        state.lock().ledger.commit(key, &request.body);
    }

    socket.write_all(&step.bytes()).await?;
    match step.action {
        Action::Respond => return Ok(true),
        Action::CutBody | Action::Raw(_) => {}
        Action::Reset | Action::CutUpload => socket.get_ref().set_zero_linger()?,
        Action::Hang | Action::StallBody => drop(socket.read_to_end(&mut Vec::new()).await?),
    }
    Ok(false)
}

async fn read_head(socket: &mut Socket) -> io::Result<Request> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if socket.read_until(b'\n', &mut head).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(&head).map_err(io::Error::other)?;
    let target = parsed.path.unwrap_or_default();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let pair = |header: &httparse::Header<'_>| {
        (header.name.to_owned(), String::from_utf8_lossy(header.value).into_owned())
    };
    let headers = parsed.headers.iter().map(pair).collect();
    Ok(Request {
        path: path.into(),
        query: query.into(),
        body: Vec::new(),
        at: Instant::now(),
        headers,
    })
}

async fn read_body(socket: &mut Socket, request: &Request, only_half: bool) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    if request.header("Transfer-Encoding").is_none() {
        let length: usize =
            request.header("Content-Length").unwrap_or("0").parse().map_err(io::Error::other)?;
        body.resize(if only_half { length / 2 } else { length }, 0);
        socket.read_exact(&mut body).await?;
        return Ok(body);
    }
    loop {
        let mut line = String::new();
        socket.read_line(&mut line).await?;
        let size = usize::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
        let mut chunk = vec![0; size + "\r\n".len()];
        socket.read_exact(&mut chunk).await?;
        body.extend(&chunk[..size]);
        // The length of a chunked body is not known, so its first chunk counts as half.
        if size == 0 || only_half {
            return Ok(body);
        }
    }
}
