use super::{PERMANENT, TRANSIENT, assert_attempts, listen};
use std::sync::Arc;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};

/// A server that hangs up without `close_notify`, and a client that trusts it.
async fn server(wants_certificate: bool) -> (String, reqwest::Client) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let certificate = made.cert.der().clone();
    let mut roots = RootCertStore::empty();
    roots.add(certificate.clone()).unwrap();
    let provider = Arc::new(tokio_rustls::rustls::crypto::aws_lc_rs::default_provider());
    let verifier = if wants_certificate {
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
                Ok(mut stream) => drop(stream.read(&mut [0; 1024]).await),
                // Closing with the request unread would reset the connection and lose the alert.
                Err((_, mut socket)) => drop(socket.read_to_end(&mut Vec::new()).await),
            }
        }
    });
    let trusted = reqwest::Certificate::from_der(&certificate).unwrap();
    (
        format!("https://{}", address.await),
        flaky::client_builder().tls_certs_only([trusted]).build().unwrap(),
    )
}

#[tokio::test]
async fn closed_without_close_notify() {
    let (url, http) = server(false).await;
    assert_attempts(TRANSIENT, || http.get(&url)).await;
}

#[tokio::test]
async fn bad_certificate() {
    let ((url, _), (_, trusts_another)) = (server(false).await, server(false).await);
    assert_attempts(PERMANENT, || trusts_another.get(&url)).await;
}

#[tokio::test]
async fn client_certificate_required() {
    let (url, http) = server(true).await;
    assert_attempts(PERMANENT, || http.get(&url)).await;
}

#[tokio::test]
async fn handshake_reset_closed_or_answered_in_plain_text() {
    let cases = [
        (true, "", TRANSIENT),
        (false, "", TRANSIENT),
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
        let http = flaky::client();
        assert_attempts(attempts, || http.get(format!("https://{address}"))).await;
    }
}
