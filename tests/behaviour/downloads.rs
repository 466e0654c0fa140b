//! A download is the whole of one version of the file, or an error.

use crate::support::quickly;
use flaky::{Request, Server, Step, client};
use futures_util::TryStreamExt;
use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::{RngExt, SeedableRng};
use retry_runtime::{Download, Policy};
use std::io::{self, ErrorKind};

const SIZE: usize = 5000;

fn file(version: u8) -> Vec<u8> {
    let mut rng = Rng::seed_from_u64(version.into());
    (0..SIZE).map(|_| rng.random()).collect()
}

fn asked(request: &Request) -> usize {
    let range = request.header("Range").unwrap_or("bytes=0-");
    range["bytes=".len()..].trim_end_matches('-').parse().unwrap()
}

fn part(version: u8, from: usize, to: usize) -> Step {
    Step::status(206)
        .header("Content-Range", format!("bytes {from}-{}/{SIZE}", to - 1))
        .body(&file(version)[from..to])
}

fn tagged(step: Step, version: u8) -> Step {
    step.header("ETag", format!("\"{version}\""))
}

async fn fetch(download: Download) -> io::Result<Vec<u8>> {
    quickly(download.map_ok(Vec::from).try_concat()).await.0
}

#[tokio::test]
async fn whatever_the_server_does() {
    let (server, http) = (Server::start().await, client());
    let mut resumed = 0;
    for seed in 0..400 {
        let (mut rng, mut version) = (Rng::seed_from_u64(seed), 0);
        // A third of the servers are honest, and their download must succeed.
        let (is_honest, is_weak) = (seed % 3 == 0, seed % 12 == 1);
        let path = format!("/{seed}");
        let url = server.route(&path, move |request| {
            let from = asked(request);
            version += u8::from(!is_honest && rng.random_ratio(1, 6));
            let step = match rng.random_range(0..if is_honest { 6 } else { 8 }) {
                0 if from > SIZE / 2 => Step::ok(file(version)),
                1 => part(version, from.saturating_sub(rng.random_range(0..3)), SIZE),
                2 => part(version, from, rng.random_range(from + 1..=SIZE)),
                6 => part(version, rng.random_range(from..SIZE), SIZE),
                7 => part(version, from, SIZE).header("Content-Encoding", ["gzip", "br"][from % 2]),
                _ => part(version, from, SIZE),
            };
            let step =
                if is_weak { step.header("ETag", "W/\"same\"") } else { tagged(step, version) };
            if from < SIZE - 100 && rng.random_ratio(2, 3) { step.cut() } else { step }
        });
        match fetch(Download::new(http.get(url), Policy::DEFAULT)).await {
            Ok(bytes) => {
                assert!((0..20).any(|version| bytes == file(version)), "seed {seed}");
                resumed += usize::from(server.hits(&path) > 1);
            }
            Err(error) => assert!(!is_honest, "seed {seed}: {error}"),
        }
    }
    assert!(resumed > 100, "{resumed}");
}

#[tokio::test]
async fn a_cut_after_the_last_byte_loses_nothing() {
    let server = Server::start().await;
    let cut = "HTTP/1.1 200 OK\r\nETag: \"0\"\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n";
    let beyond = Step::status(416).header("Content-Range", "bytes */3").body("not satisfiable");
    let url = server.script("/", [Step::raw(cut), beyond]);
    assert_eq!(fetch(Download::new(client().get(url), Policy::DEFAULT)).await.unwrap(), b"abc");
}

#[tokio::test]
async fn it_resumes_from_what_was_saved_if_the_file_is_the_same() {
    let server = Server::start().await;
    let url = server.route("/", |request| tagged(part(0, asked(request), SIZE), 0));
    let from =
        |validator| Download::new(client().get(&url), Policy::DEFAULT).resume_from(100, validator);
    let mut download = from("\"0\"");
    let first = download.chunk().await.unwrap().unwrap();
    assert_eq!(
        (download.position(), download.total(), download.validator()),
        (100 + first.len() as u64, Some(SIZE as u64), Some("\"0\""))
    );
    assert_eq!([first.to_vec(), fetch(download).await.unwrap()].concat(), file(0)[100..]);
    for validator in ["\"1\"", "W/\"0\"", ""] {
        assert_eq!(fetch(from(validator)).await.unwrap_err().kind(), ErrorKind::InvalidData);
    }
}

#[tokio::test]
async fn a_status_is_judged_as_usual_and_a_write_is_never_sent() {
    let (server, http) = (Server::start().await, client());
    let url = server.script("/", [Step::status(503), Step::status(404)]);
    for request in [http.post(&url), http.get(&url).header("Range", "bytes=1-"), http.get("no URL")]
    {
        let error = fetch(Download::new(request, Policy::DEFAULT)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
    }
    let error = fetch(Download::new(http.get(&url), Policy::DEFAULT)).await.unwrap_err();
    assert!(error.to_string().contains("404") && server.hits("/") == 2);
}
