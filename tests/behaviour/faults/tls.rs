use super::checks::{PERMANENT, TRANSIENT, assert_attempts, listen};
use crate::tls_client as builder;
use std::sync::Arc;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    /// Hangs up without `close_notify`.
    Close,
    WantCertificate,
    /// Sends a record that can't be decrypted, in the middle of a body.
    Garble,
}

/// A server, and a client that trusts it.
async fn server(fault: Fault) -> (String, reqwest::Client) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let certificate = made.cert.der().clone();
    let mut roots = RootCertStore::empty();
    roots.add(certificate.clone()).unwrap();
    let provider = Arc::new(tokio_rustls::rustls::crypto::aws_lc_rs::default_provider());
    let verifier = if fault == Fault::WantCertificate {
        WebPkiClientVerifier::builder_with_provider(roots.into(), Arc::clone(&provider))
            .build()
            .unwrap()
    } else {
        WebPkiClientVerifier::no_client_auth()
    };
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(verifier)
        .with_single_cert(vec![certificate.clone()], key);
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
    let address = listen(move |socket| {
        let handshake = acceptor.accept(socket).into_fallible();
        async move {
            match handshake.await {
                Ok(mut stream) if fault == Fault::Garble => {
                    assert!(stream.read(&mut [0; 1024]).await.unwrap() > 0);
                    stream
                        .write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n[1,")
                        .await
                        .unwrap();
                    stream.flush().await.unwrap();
                    let socket = stream.get_mut().0;
                    socket.write_all(&[&[23, 3, 3, 0, 32][..], &[7; 32]].concat()).await.unwrap();
                    drop(socket.read_to_end(&mut Vec::new()).await);
                }
                Ok(mut stream) => drop(stream.read(&mut [0; 1024]).await),
                // Closing with the request unread would reset the connection and lose the alert.
                Err((_, mut socket)) => drop(socket.read_to_end(&mut Vec::new()).await),
            }
        }
    });
    let trusted = reqwest::Certificate::from_der(&certificate).unwrap();
    (format!("https://{}", address.await), builder().tls_certs_only([trusted]).build().unwrap())
}

#[tokio::test]
async fn closed_without_close_notify() {
    let (url, http) = server(Fault::Close).await;
    assert_attempts(TRANSIENT, || http.get(&url)).await;
}

#[tokio::test]
async fn bad_certificate() {
    let ((url, _), (_, trusts_another)) = (server(Fault::Close).await, server(Fault::Close).await);
    assert_attempts(PERMANENT, || trusts_another.get(&url)).await;
}

#[tokio::test]
async fn client_certificate_required() {
    let (url, http) = server(Fault::WantCertificate).await;
    assert_attempts(PERMANENT, || http.get(&url)).await;
}

#[tokio::test]
async fn a_handshake_is_reset_closed_or_refused() {
    let cases = [
        (true, "", TRANSIENT),
        (false, "", TRANSIENT),
        // The fatal alerts `internal_error` and `handshake_failure`.
        (false, "\x15\x03\x03\x00\x02\x02\x50", TRANSIENT),
        (false, "\x15\x03\x03\x00\x02\x02\x28", PERMANENT),
        (false, "HTTP/1.1 400 Bad Request\r\n\r\n", PERMANENT),
    ];
    for (resets, reply, attempts) in cases {
        let address = listen(move |mut socket| async move {
            assert!(socket.read(&mut [0; 4096]).await.unwrap() > 0);
            socket.write_all(reply.as_bytes()).await.unwrap();
            if resets {
                socket.set_zero_linger().unwrap();
            }
        })
        .await;
        let http = builder().build().unwrap();
        assert_attempts(attempts, || http.get(format!("https://{address}"))).await;
    }
}

#[tokio::test]
async fn a_record_fails_to_decrypt() {
    let (url, http) = server(Fault::Garble).await;
    assert_attempts(TRANSIENT, || http.get(&url)).await;
}
