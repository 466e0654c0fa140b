use super::checks::{PERMANENT, TRANSIENT, assert_attempts, listen};
use super::failing_body;
use crate::support::ms;
use h2::Reason;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

#[derive(Clone, Copy)]
enum Fault {
    Reset(Reason),
    GoAway(Reason),
    Close,
    CloseInBody,
    ResetInBody,
    ShortBody,
    None,
}

async fn server(fault: Fault) -> String {
    let address = listen(move |socket| async move {
        socket.set_nodelay(true).unwrap();
        let Ok(mut connection) = h2::server::handshake(socket).await else { return };
        let mut open_streams = Vec::new();
        while let Some(Ok((request, mut respond))) = connection.accept().await {
            match fault {
                Fault::Reset(reason) => respond.send_reset(reason),
                Fault::GoAway(reason) => connection.abrupt_shutdown(reason),
                Fault::Close => return,
                Fault::CloseInBody | Fault::ResetInBody => {
                    let mut body = respond.send_response(http::Response::new(()), false).unwrap();
                    body.send_data("[1,".into(), false).unwrap();
                    // The connection writes only while it is polled.
                    let _ = timeout(ms(20), std::future::poll_fn(|cx| connection.poll_closed(cx)))
                        .await;
                    if let Fault::CloseInBody = fault {
                        return;
                    }
                    body.send_reset(Reason::INTERNAL_ERROR);
                }
                Fault::ShortBody => {
                    let head =
                        http::Response::builder().header("content-length", 9).body(()).unwrap();
                    respond
                        .send_response(head, false)
                        .unwrap()
                        .send_data("[1,".into(), true)
                        .unwrap();
                }
                Fault::None => {}
            }
            open_streams.push((request, respond));
        }
    });
    format!("http://{}", address.await)
}

/// A new client for each request, so that none meets the connection that the last one broke.
fn client() -> reqwest::Client {
    flaky::client_builder().http2_prior_knowledge().build().unwrap()
}

macro_rules! faults {
    ($($name:ident: $attempts:expr, $fault:expr;)*) => {$(
        #[tokio::test]
        async fn $name() {
            let url = server($fault).await;
            assert_attempts($attempts, || client().get(&url)).await;
        }
    )*};
}

faults! {
    refused_stream: TRANSIENT, Fault::Reset(Reason::REFUSED_STREAM);
    go_away: TRANSIENT, Fault::GoAway(Reason::NO_ERROR);
    go_away_to_calm_down: TRANSIENT, Fault::GoAway(Reason::ENHANCE_YOUR_CALM);
    body_shorter_than_its_length: TRANSIENT, Fault::ShortBody;
    closed: TRANSIENT, Fault::Close;
    closed_in_the_body: TRANSIENT, Fault::CloseInBody;
    reset_in_the_body: TRANSIENT, Fault::ResetInBody;
    needs_http1: PERMANENT, Fault::Reset(Reason::HTTP_1_1_REQUIRED);
    malformed_request: PERMANENT, Fault::Reset(Reason::PROTOCOL_ERROR);
}

#[tokio::test]
async fn the_callers_own_body_fails() {
    let url = server(Fault::None).await;
    assert_attempts(PERMANENT, || client().put(&url).body(failing_body())).await;
}

#[tokio::test]
async fn go_away_before_the_stream_is_processed() {
    const SETTINGS: [u8; 9] = [0, 0, 0, 4, 0, 0, 0, 0, 0];
    // With 14 bytes of payload, of which the first four name no stream as processed.
    const GO_AWAY: [u8; 13] = [0, 0, 14, 7, 0, 0, 0, 0, 0, 0, 0, 0, 0];
    for (reason, attempts) in
        [(Reason::PROTOCOL_ERROR, TRANSIENT), (Reason::HTTP_1_1_REQUIRED, PERMANENT)]
    {
        let address = listen(move |mut socket| async move {
            socket.write_all(&SETTINGS).await.unwrap();
            tokio::time::sleep(ms(20)).await;
            socket
                .write_all(&[&GO_AWAY[..], &u32::from(reason).to_be_bytes(), b"SECRET"].concat())
                .await
                .unwrap();
            drop(socket.read_to_end(&mut Vec::new()).await);
        });
        let url = format!("http://{}", address.await);
        assert_attempts(attempts, || client().get(&url)).await;
    }
}
